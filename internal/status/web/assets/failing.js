// What is failing.

import { callIn, isFailing, isHanging, isPaused, isRetrying } from "./diagnose.js";
import { h } from "./dom.js";
import { clock, counted, duration, plural, rate, shorten } from "./format.js";
import { failuresLink, stepLink } from "./parts.js";
import { troubleClauses, troubleItem } from "./trouble.js";

// failing answers with a tone, a verdict and a list.
export function failing(status) {
  const failed = status.steps.filter((step) => step.failures > 0);
  const now = failed.filter((step) => isFailing(step, status));
  const late = status.steps.filter((step) => step.late_drops > 0);
  const paused = status.steps.filter(isPaused);
  const troubled = status.steps.filter((step) => !isPaused(step) && troubleClauses(step).length > 0);
  const retrying = troubled.filter((step) => isRetrying(step, status));
  const calling = status.steps.filter((step) => callIn(step, status));
  const failureItem = (step) => failuresOf(step, status);
  // Within each group the order is the pipeline's, so that a link does not move from under the pointer.
  const items = [
    ...calling.map((step) => h("li", { key: `call ${step.index}` }, stepLink(step), ` has not returned for ${duration(callIn(step, status).for)}`)),
    ...paused.map(troubleItem),
    ...now.map(failureItem),
    ...retrying.map(troubleItem),
    ...failed.filter((step) => !now.includes(step)).map(failureItem),
    ...troubled.filter((step) => !retrying.includes(step)).map(troubleItem),
    ...late.map((step) => h("li", { key: `late ${step.index}` }, stepLink(step), ` dropped ${plural(step.late_drops, "late element")}`)),
  ];
  const partial = status.uncounted.length > 0;
  const notes = [
    ...status.letters.map((letters) => lettersItem(letters, status)),
    partial && h("li.muted", { key: "uncounted" }, `The counts of ${status.uncounted.length} of ${plural(status.slots.length, "slot")} are not known.`),
  ];
  const answer = (tone, verdict) => ({ tone, verdict, items, notes });

  if (status.phase === "failed") return answer("bad", "The run has failed");
  if (paused.length > 0) return answer("bad", `${plural(paused.length, "step")} paused for an outage`);
  if (now.length > 0) return answer("bad", `${plural(now.length, "step")} failing`);
  if (calling.length > 0) return answer(status.calls.some(isHanging) ? "bad" : "warn", `${plural(calling.length, "step")} not returning`);
  if (retrying.length > 0) return answer("warn", `${plural(retrying.length, "step")} retrying`);
  // The counts are from the application's start. Failures whose letters have all been dealt with are no warning.
  const settled = !partial && status.letters.length > 0 && status.letters.every((letters) => letters.pending === 0);
  if (failed.length > 0) return answer(settled ? "quiet" : "warn", `${plural(failed.length, "step")} failed earlier`);
  if (status.outage) return answer("quiet", `Unknown since ${clock(status.outage.since)} UTC`);
  if (partial || status.slots.length === 0) return answer("quiet", status.uncounted.length < status.slots.length ? "No failures in the slots that are known" : "Not known");
  if (troubled.some((step) => step.skipped > 0)) return answer("warn", "No failures, but skipped elements");
  if (late.length > 0) return answer("warn", "No failures, but late data");
  if (status.letters.some((letters) => letters.pending > 0)) return answer("warn", "No failures, but pending letters");
  return answer("good", "No failures");
}

function failuresOf(step, status) {
  const message = step.recent[0]?.message;
  return h("li", { key: step.index },
    stepLink(step), ": ", failuresLink(step, counted(plural(step.failures, "failure"), step.failures, status)),
    step.failure_rate > 0 && ` (${rate(step.failure_rate)})`,
    message && h("span.muted", " · ", h("bdi", shorten(message, 140))));
}

function lettersItem({ topic, pending, unknown, oldest, at }, status) {
  if (pending == null || status.outage) {
    return h("li.letters.muted", { key: topic }, `The pending letters in ${topic} are not known: ${status.outage ? "Kafka cannot be reached" : shorten(unknown, 200)}.`);
  }
  return h("li.letters", { key: topic, class: pending > 0 ? "marked warn" : "muted" },
    `${plural(pending, "letter")} pending in ${topic}`, pending > 0 && oldest > 0 && `, the oldest for ${duration(status.now - oldest)}`,
    status.now - at > 30_000 && `, as of ${clock(at)} UTC`, ".");
}
