// The application's name, and how this copy is.

import { hasEnded, isHanging, isPaused } from "./diagnose.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { PHASE_TONES, badge } from "./parts.js";

// condition is the run's phase, unless something says more. unanswered is set if the page's own server does not answer.
export function condition(status, unanswered) {
  if (hasEnded(status)) return { tone: PHASE_TONES[status.phase] ?? "quiet", text: status.phase };
  if (unanswered) return { tone: "bad", text: "unreachable" };
  if (status.outage) return { tone: "bad", text: "cut off from Kafka" };
  if (status.calls.some(isHanging)) return { tone: "bad", text: "stuck" };
  if (status.steps.some(isPaused)) return { tone: "bad", text: "paused for an outage" };
  if (status.calls.length > 0) return { tone: "warn", text: "in a long call" };
  if (status.copies.some((copy) => copy.migration)) return { tone: "warn", text: "migrating" };
  if (status.phase === "starting" && status.commits > 0) return { tone: "warn", text: "out of its group" };
  if (status.phase === "running" && status.slots.some((slot) => ["unowned", "silent"].includes(slot.state))) return { tone: "warn", text: "running in part" };
  return { tone: PHASE_TONES[status.phase] ?? "quiet", text: status.phase };
}

export function heading(status, unanswered) {
  const local = status.slots.filter((slot) => slot.local).length;
  const { tone, text } = condition(status, unanswered);
  const facts = [
    hasEnded(status) ? `started ${format.dateTime(status.started)}` : `up ${format.duration(status.now - status.started)}`,
    !hasEnded(status) && local < status.slots.length && `${local} of ${format.plural(status.slots.length, "slot")}`,
    format.plural(status.commits, "commit"),
    status.state_bytes != null && `${format.bytes(status.state_bytes)} of state`,
  ];
  return [
    h("h1", status.application || "Pipeline"),
    badge(tone, text),
    status.progress != null && h("span", h("progress", { value: status.progress, "aria-label": "Progress" }), ` ${format.percent(status.progress)}`),
    status.started > 0 && h("span.muted", `this copy: ${facts.filter(Boolean).join(" · ")}`),
  ];
}
