// The run's name and phase, and the notices that the page is not live.

import { hasEnded, isPaused } from "./diagnose.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, lines } from "./parts.js";
import { outageNotice } from "./poll.js";
import { pausedNotice } from "./trouble.js";

const PHASE_TONES = { running: "good", finished: "good", restoring: "warn", warming: "warn", failed: "bad" };

export function heading(status, outage) {
  const ended = hasEnded(status);
  const local = status.slots.filter((slot) => slot.local).length;
  const facts = [
    status.started > 0 && (ended ? `started ${format.dateTime(status.started)}` : `up ${format.duration(status.now - status.started)}`),
    !ended && local < status.slots.length && `steps show this process's ${local} of ${format.plural(status.slots.length, "slot")}`,
    format.plural(status.commits, "commit"),
    `${format.bytes(status.state_bytes)} of state`,
  ];
  return [
    h("h1", status.application || "Pipeline"),
    outage && !ended ? badge("bad", "unreachable")
    : status.steps.some(isPaused) ? badge("bad", "paused for an outage")
    : badge(PHASE_TONES[status.phase] ?? "quiet", status.phase),
    status.progress != null && h("span", h("progress", { value: status.progress, "aria-label": "Progress" }), ` ${format.percent(status.progress)}`),
    h("span.muted", facts.filter(Boolean).join(" · ")),
  ];
}

export function notices(status, outage, paused) {
  // A process that has ended takes its server with it, and that is no second problem.
  const ended = status != null && hasEnded(status);
  return [
    ended && endNotice(status, outage),
    outage && !ended && outageNotice(outage),
    status?.steps.filter(isPaused).map(pausedNotice),
    paused && h("p.notice.warn", { key: "paused" }, h("strong.marked", "Updates are paused."), status && ` What you see is from ${format.clock(status.now)} UTC.`),
  ];
}

function endNotice({ phase, error }, outage) {
  return h("div.notice", { key: phase, class: PHASE_TONES[phase] ?? "quiet" },
    h("strong.marked", `The run has ${phase}.`),
    outage ? " These are its last figures, and its server no longer answers." : " These are its last figures.",
    error && lines(error));
}
