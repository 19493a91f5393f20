// What is wrong, at the top of the page and in view wherever that is scrolled to.

import { hasEnded, isHanging, isPaused } from "./diagnose.js";
import { h } from "./dom.js";
import { clock, count, duration, percent, plural, shorten } from "./format.js";
import { PHASE_TONES, lines, stepLink } from "./parts.js";
import { outageNotice } from "./poll.js";
import { pausedNotice } from "./trouble.js";

const LISTED = 3;

const notice = (tone, key, headline, ...rest) => h("p.notice", { key, class: tone }, h("strong.marked", headline), rest);

// unanswered is set if the page's own server does not answer.
export function notices(status, unanswered, paused) {
  // A process that has ended takes its server with it, and that is no second problem.
  const ended = status != null && hasEnded(status);
  return [
    ended && endNotice(status, unanswered),
    unanswered && !ended && outageNotice(unanswered),
    status && !ended && !unanswered && troubles(status),
    paused && notice("warn", "paused", "Updates are paused.", status && ` What you see is from ${clock(status.now)} UTC.`),
  ];
}

function endNotice({ phase, error }, unanswered) {
  return h("div.notice", { key: phase, class: PHASE_TONES[phase] ?? "quiet" },
    h("strong.marked", `The run has ${phase}.`),
    unanswered ? " These are its last figures, and its server no longer answers." : " These are its last figures.",
    error && lines(error.split("\n").map((line) => shorten(line, 600)).join("\n")));
}

function troubles(status) {
  const { outage, calls, copies, slots } = status;
  if (outage) {
    return notice("bad", "kafka", `Kafka cannot be reached, since ${clock(outage.since)} UTC (${duration(status.now - outage.since)}).`,
      " This copy reads and commits nothing until it can. ", h("span.muted", shorten(outage.cause, 200)));
  }
  const silent = copies.filter((copy) => copy.phase === "silent" && slots.some((slot) => slot.state === "silent" && slot.owner === copy.name));
  const failed = copies.filter((copy) => copy.phase === "failed").reduce((last, copy) => (last?.heard_at > copy.heard_at ? last : copy), null);
  return [
    calls.slice(0, LISTED).map((call) => callNotice(call, status)),
    calls.length > LISTED && notice("warn", "calls", `${plural(calls.length - LISTED, "more slot")} in a long call.`),
    status.steps.filter(isPaused).map(pausedNotice),
    silent.slice(0, LISTED).map((copy) =>
      notice("bad", `silent ${copy.name}`, `Nothing has been heard from ${copy.name} for ${duration(status.now - copy.heard_at)}.`, " Its slots move once its session has timed out.")),
    failed && notice("warn", "failed", `The copy ${failed.name} failed at ${clock(failed.heard_at)} UTC:`, " ", shorten(failed.error, 300)),
    copies.filter((copy) => copy.migration).map(migrationNotice),
    status.deaf && slots.some((slot) => !slot.local) && notice("warn", "deaf", "The other copies cannot be heard, so the figures lack their slots.", " ", h("span.muted", shorten(status.deaf, 300))),
  ];
}

function callNotice(call, status) {
  const { slot, step, fused, element } = call;
  const where = step ? ["in ", call.step_index >= 0 ? stepLink(status.steps[call.step_index]) : step, fused && ", or a step fused with it,"] : "in one piece of work";
  return notice(isHanging(call) ? "bad" : "warn", `call ${slot}`, [`Slot ${slot} has been `, where, ` for ${duration(call.for)}.`],
    element && [" It is at ", element, "."],
    !step && " That is in no step: an EventTime function, a bundle finalizer or the local store.",
    !call.local && ` It is in ${call.copy}.`,
    call.overdue && " The copy's health check fails.");
}

function migrationNotice({ name, local, migration: { stage, done, entries } }) {
  return notice("warn", `migration ${name}`, `${local ? "This copy" : name} migrates the state.`,
    ` It is ${stage} it: `, h("progress", { value: done, "aria-label": "Migration" }), ` ${percent(done)}`, entries > 0 && `, ${count(entries)} entries`, ".");
}
