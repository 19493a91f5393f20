// A step's trouble other than its failures: retries, time-outs, pauses, convictions, and parked and skipped elements.

import { callIn, isPaused } from "./diagnose.js";
import { h } from "./dom.js";
import { count, duration, plural, shorten } from "./format.js";
import { stepLink } from "./parts.js";

const pausedClause = (step) => `paused for an outage in ${plural(step.paused_slots, "slot")}`;

const lastError = ({ last_setback }) => last_setback && h("span.muted", " · ", h("bdi", shorten(last_setback.message, 600)));

// troubleClauses is empty for a step that has had none.
export function troubleClauses(step) {
  return [
    isPaused(step) && pausedClause(step),
    step.set_aside > 0 && `${plural(step.set_aside, "element")} set aside`,
    step.parked > 0 && `${plural(step.parked, "element")} parked`,
    step.retries > 0 && `${count(step.retries)} ${step.retries === 1 ? "retry" : "retries"}`,
    step.timeouts > 0 && plural(step.timeouts, "time-out"),
    step.pauses > 0 && plural(step.pauses, "pause"),
    step.convictions > 0 && plural(step.convictions, "conviction"),
    step.skipped > 0 && `${plural(step.skipped, "element")} skipped`,
  ].filter(Boolean);
}

export function troubleItem(step) {
  return h("li", { key: `trouble ${step.index}` },
    stepLink(step), `: ${troubleClauses(step).join(", ")}`, step.last_setback && h("div.muted", h("bdi", shorten(step.last_setback.message, 90))));
}

export function troubleFacts(step, status) {
  const some = (n) => n > 0 && count(n);
  const call = callIn(step, status);
  return {
    "Long call": call && h("span.marked.bad", `${duration(call.for)} in slot ${call.slot}`, call.element && [", at ", call.element]),
    Loading: step.loading_slots > 0 && `${plural(step.loading_slots, "slot")} to go`,
    Paused: isPaused(step) && h("span.marked.bad", `for an outage, in ${plural(step.paused_slots, "slot")}`),
    "Set aside": some(step.set_aside),
    Parked: some(step.parked),
    Retries: some(step.retries),
    "Time-outs": some(step.timeouts),
    "Last error": step.last_setback && [`${duration(status.now - step.last_setback.at)} ago`, lastError(step)],
    Pauses: some(step.pauses),
    Convictions: some(step.convictions),
    Skipped: some(step.skipped),
  };
}

export function pausedNotice(step) {
  return h("p.notice.bad", { key: `outage ${step.index}` },
    h("strong.marked", stepLink(step), ` is ${pausedClause(step)}.`), " Its input waits, and it goes on by itself when a probe succeeds.");
}
