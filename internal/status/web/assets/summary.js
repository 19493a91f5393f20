// The three answers at the top of the page.

import { STUCK_AFTER, byCause, delaysOutput, hasEnded, isStuck } from "./diagnose.js";
import { h } from "./dom.js";
import { failing } from "./failing.js";
import { count, duration, plural, shorten } from "./format.js";
import { pace } from "./pace.js";
import { commas, originSlot, stepLink } from "./parts.js";

const LISTED = 3;

export function summary(status) {
  return [
    card("pace", "Is it keeping up?", paceAnswer(status)),
    card("windows", "What holds windows open?", windowsAnswer(status)),
    card("failing", "What is failing?", failing(status)),
  ];
}

// Only the first few items show at first, but all the notes do.
function card(id, question, { tone, verdict, items = [], notes = [] }) {
  const list = (some) => h("ul", some);
  return h("section.panel.answer", { id, key: id, class: tone },
    h("h2", question),
    h("p.verdict.marked", verdict),
    list(items.slice(0, LISTED)),
    items.length > LISTED && h("details", h("summary", `${items.length - LISTED} more`), list(items.slice(LISTED))),
    list(notes));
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
    slots("silent", "in a copy that has gone silent"),
    slots("stuck", "in a long call"),
    slots("restoring", "restoring"),
    slots("paused", "paused until an inbox drains"),
    !status.outage && status.phase !== "starting" && slots("unknown", "not heard from"),
    ...status.steps.filter((step) => step.loading_slots > 0).map((step) => tableItem(step, status)),
    ...status.copies.filter((copy) => copy.aborts > 0 && !["failed", "silent"].includes(copy.phase)).map(abortsItem),
  ];
  return { tone, verdict, items: items.filter(Boolean) };
}

function tableItem(step, status) {
  const lags = status.sources.filter((source) => source.topic === step.table).map((source) => source.lag);
  const left = lags.length > 0 && !lags.includes(null) && `, with ${count(lags.reduce((sum, lag) => sum + lag))} records to read`;
  return h("li.marked.warn", { key: `table ${step.index}` }, `${plural(step.loading_slots, "slot")} ${step.loading_slots === 1 ? "waits" : "wait"} for the table `, stepLink(step), left, ".");
}

function abortsItem({ name, local, aborts, last_abort: last }) {
  return h("li", { key: `aborts ${name}` }, `${plural(aborts, "aborted commit")} ${local ? "here" : `in ${name}`}. Last: `, shorten(last, 140));
}

function windowsAnswer(status) {
  const quiet = (verdict, items) => ({ tone: "quiet", verdict, items });
  if (hasEnded(status)) return quiet(status.phase === "finished" ? "All have closed" : "The run has ended");
  if (status.outage) return { tone: "bad", verdict: "Kafka cannot be reached", items: [h("li", "No watermark moves in this copy.")] };
  if (status.steps.every((step) => step.watermark.state === "unknown")) return quiet("Not running yet");

  const waiting = status.steps.filter(delaysOutput);
  const stuck = waiting.filter((step) => isStuck(step, status));
  const causes = (steps) => byCause(steps).map((cause) => causeItem(cause, status));
  if (stuck.length > 0) {
    const longest = Math.max(...stuck.map((step) => step.still_for));
    const bound = stuck.some((step) => !step.moved) ? "at least " : stuck.length > 1 ? "up to " : "";
    return { tone: "warn", verdict: `${plural(stuck.length, "step")} stuck for ${bound}${duration(longest)}`, items: causes(stuck) };
  }
  if (waiting.length === 0) return quiet("No step waits for a watermark");
  if (status.progress != null) return quiet("The input has not ended", causes(waiting));
  // Until then, nothing says whether a first watermark is on its way.
  if (waiting.some((step) => step.watermark.state !== "at")) return quiet("Waiting for a first watermark", causes(waiting));
  if (waiting.some((step) => !step.moved)) return quiet("Too early to tell", causes(waiting));
  if (status.unheard.length > 0) return quiet("Nothing is stuck in the slots that are heard");
  return { tone: "good", verdict: "Nothing is stuck", items: [h("li", `Watermarks have moved in the last ${duration(STUCK_AFTER)}.`)] };
}

function causeItem({ key, held, steps }, status) {
  const rest = steps.slice(LISTED);
  return h("li", { key },
    commas(steps.slice(0, LISTED).map(stepLink)),
    rest.length > 0 && ` and ${rest.length} more`,
    steps.length === 1 ? " waits for " : " wait for ",
    h("span", stepLink(status.steps[held.origin])),
    originSlot(held), h("bdi", held.reason), ".");
}
