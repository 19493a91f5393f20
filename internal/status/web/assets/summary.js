// The three answers at the top of the page.

import { STUCK_AFTER, byCause, delaysOutput, hasEnded, isFailing, isPaused, isRetrying, isStuck, pace } from "./diagnose.js";
import { h } from "./dom.js";
import { duration, plural, rate } from "./format.js";
import { commas, failuresLink, stepLink } from "./parts.js";
import { troubleClauses, troubleItem } from "./trouble.js";

const LISTED = 3;

export function summary(status) {
  return [
    card("pace", "Is it keeping up?", paceAnswer(status)),
    card("windows", "What holds windows open?", windowsAnswer(status)),
    card("failing", "What is failing?", failuresAnswer(status)),
  ];
}

function card(id, question, { tone, verdict, items = [] }) {
  const list = (some) => h("ul", some);
  return h("section.panel.answer", { id, key: id, class: tone },
    h("h2", question),
    h("p.verdict.marked", verdict),
    list(items.slice(0, LISTED)),
    items.length > LISTED && h("details", h("summary", `${items.length - LISTED} more`), list(items.slice(LISTED))));
}

function paceAnswer(status) {
  const { tone, verdict, detail } = pace(status);
  const slots = (state, clause) => {
    const n = status.slots.filter((slot) => slot.state === state).length;
    return n > 0 && !hasEnded(status) && h("li.marked.warn", { key: state }, `${n} of ${plural(status.slots.length, "slot")} ${clause}.`);
  };
  const items = [
    detail && h("li", detail),
    slots("unowned", "without an owner"),
    slots("restoring", "restoring"),
    slots("paused", "paused until an inbox drains"),
    status.aborts > 0 && h("li.cut", { key: "aborts", title: status.last_abort }, `${plural(status.aborts, "aborted commit")}. Last: ${status.last_abort}`),
  ];
  return { tone, verdict, items: items.filter(Boolean) };
}

function windowsAnswer(status) {
  const quiet = (verdict, items) => ({ tone: "quiet", verdict, items });
  if (hasEnded(status)) return quiet(status.phase === "finished" ? "All have closed" : "The run has ended");
  if (!["running", "warming"].includes(status.phase)) return quiet("Not running yet");

  const waiting = status.steps.filter(delaysOutput);
  const stuck = waiting.filter((step) => isStuck(step, status));
  const causes = (steps) => byCause(steps).map((cause) => causeItem(cause, status));
  if (stuck.length > 0) {
    const longest = Math.max(...stuck.map((step) => step.still_for));
    return { tone: "warn", verdict: `${plural(stuck.length, "step")} stuck for ${stuck.length > 1 ? "up to " : ""}${duration(longest)}`, items: causes(stuck) };
  }
  if (waiting.length === 0) return quiet("No step here waits for a watermark");
  if (status.progress != null) return quiet("The input has not ended", causes(waiting));
  // Until then, nothing says whether a first watermark is on its way.
  if (waiting.some((step) => step.watermark.state !== "at")) return quiet("Waiting for a first watermark", causes(waiting));
  return { tone: "good", verdict: "Nothing is stuck", items: [h("li", `Watermarks have moved in the last ${duration(STUCK_AFTER)}.`)] };
}

function causeItem({ key, held, steps }, status) {
  const rest = steps.slice(LISTED);
  return h("li", { key },
    commas(steps.slice(0, LISTED).map(stepLink)),
    rest.length > 0 && ` and ${rest.length} more`,
    steps.length === 1 ? " waits for " : " wait for ",
    h("span", stepLink(status.steps[held.origin])),
    ` in slot ${held.origin_slot}: `, h("bdi", held.reason), ".");
}

function failuresAnswer(status) {
  const failed = status.steps.filter((step) => step.failures > 0);
  const now = failed.filter((step) => isFailing(step, status));
  const late = status.steps.filter((step) => step.late_drops > 0);
  const paused = status.steps.filter(isPaused);
  const troubled = status.steps.filter((step) => !isPaused(step) && troubleClauses(step).length > 0);
  const retrying = troubled.filter((step) => isRetrying(step, status));
  // Within each group the order is the pipeline's, so that a link does not move from under the pointer.
  const items = [
    ...paused.map(troubleItem),
    ...now.map(failureItem),
    ...retrying.map(troubleItem),
    ...failed.filter((step) => !now.includes(step)).map(failureItem),
    ...troubled.filter((step) => !retrying.includes(step)).map(troubleItem),
    ...late.map((step) => h("li", { key: `late ${step.index}` }, stepLink(step), ` dropped ${plural(step.late_drops, "late element")}`)),
  ];
  if (status.phase === "failed") return { tone: "bad", verdict: "The run has failed", items };
  if (paused.length > 0) return { tone: "bad", verdict: `${plural(paused.length, "step")} paused for an outage`, items };
  if (now.length > 0) return { tone: "bad", verdict: `${plural(now.length, "step")} failing`, items };
  if (retrying.length > 0) return { tone: "warn", verdict: `${plural(retrying.length, "step")} retrying`, items };
  if (failed.length > 0) return { tone: "warn", verdict: `${plural(failed.length, "step")} failed earlier`, items };
  if (troubled.some((step) => step.skipped > 0)) return { tone: "warn", verdict: "No failures, but skipped elements", items };
  return { tone: late.length > 0 ? "warn" : status.steps.length > 0 ? "good" : "quiet", verdict: late.length > 0 ? "No failures, but late data" : "No failures", items };
}

function failureItem(step) {
  const message = step.recent[0]?.message;
  return h("li.cut", { key: step.index, title: message },
    stepLink(step), ": ", failuresLink(step, plural(step.failures, "failure")),
    step.failure_rate > 0 && ` (${rate(step.failure_rate)})`,
    message && h("span.muted", " · ", h("bdi", message)));
}
