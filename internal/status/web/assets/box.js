// One step in the graph.

import { callIn, hasEnded, isFailing, isPaused, isRetrying, isStuck, waits } from "./diagnose.js";
import { h } from "./dom.js";
import * as format from "./format.js";

// place is null in a list, which shows only the name.
export function box(step, status, place, { selected, tabStop, found, dimmed, blamed }) {
  const stuck = isStuck(step, status);
  const paused = isPaused(step);
  const retrying = isRetrying(step, status);
  const call = callIn(step, status);
  const total = (n) => format.counted(format.brief(n), n, status);
  return h("button.step", {
    type: "button",
    key: step.index,
    "data-step": step.index,
    "aria-pressed": selected,
    tabindex: tabStop ? 0 : -1,
    class: [stuck && "stuck", blamed && "blamed", (retrying || step.loading_slots > 0) && "retrying", (paused || call || isFailing(step, status)) && "failing", found && "found", dimmed && "dimmed"],
    style: place && { left: `${place.x}px`, top: `${place.y}px`, width: `${place.width}px`, height: `${place.height}px` },
  },
  h("span.line",
    name(step),
    call ? h("span.tag.marked.bad", `in a call for ${format.duration(call.for)}`)
    : paused ? h("span.tag.marked.bad", "paused")
    : step.loading_slots > 0 ? h("span.tag.marked.warn", "loading")
    : step.parked > 0 ? h("span.tag.marked.warn", `${format.brief(step.parked)} parked`)
    : stuck ? h("span.tag.marked.warn", "stuck")
    : retrying ? h("span.tag.marked.warn", step.retries + step.set_aside > 0 ? "retrying" : "timing out")
    : blamed ? h("span.tag.marked.warn", "holds back")
    : step.kind !== "step" && h("span.tag", step.kind)),
  h("span.line",
    h("span", h("span.rate", format.flow(step.rate, status)), h("span.muted", " · ", h("span.records", total(step.records)), " total")),
    h("span.failed", { class: step.failures > 0 ? "marked bad" : "muted" }, `${total(step.failures)} failed`)),
  h("span.line", h("span.cut", h("span.muted", "watermark "), h("span.watermark", format.watermark(step.watermark)))),
  waits(step) && hold(step, status));
}

// name gives way in its scopes and package first, and then in its middle: topics often differ only at the end.
function name(step) {
  const [, scope, leaf] = /^((?:.*\/(?=.))?(?:[a-z]\w*\.(?=.))?)(.*)$/s.exec(step.name);
  const [, start, end] = /^(.{12,})(.{8})$/su.exec(leaf) ?? [leaf, leaf, ""];
  return h("span.name", { title: step.name }, h("span.scope.cut", scope), h("span.leaf", h("span.cut", start), h("span", end)));
}

function hold({ held, watermark }, status) {
  if (!held) {
    const why = watermark.state === "final" ? "All its input has come" : hasEnded(status) ? "The run has ended" : "No slot is known to run";
    return h("span.hold", h("span.line.muted", why));
  }
  const input = status.steps[held.input];
  // A source's reason names its topic. Any other speaks of a step, which may be far upstream.
  const origin = status.steps[held.origin];
  const reason = origin.kind === "source" || origin === input || held.input < 0 ? held.reason : `${origin.name}: ${held.reason}`;
  return h("span.hold",
    h("span.line.holder", h("span", "held by "), input ? name(input) : h("span.name", "itself")),
    h("span.cause", { title: reason }, h("span.slot", `in slot ${held.slot}`), h("span.muted", " · ", h("bdi.reason", reason))));
}
