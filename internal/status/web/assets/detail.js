// All that is known of the selected step, with nothing cut short.

import { h } from "./dom.js";
import * as format from "./format.js";
import { commas, failuresLink, originSlot, stepLink } from "./parts.js";
import { troubleFacts } from "./trouble.js";

export function detail(step, status) {
  if (!step) return [h("h2", "Step"), legend()];

  const { held, watermark } = step;
  const links = (indexes) => indexes.length > 0 && commas([...new Set(indexes)].map((i) => stepLink(status.steps[i])));
  const behind = watermark.state === "at" && watermark.at < status.now && `${format.duration(status.now - watermark.at)} behind the clock`;
  const total = (n) => format.counted(format.count(n), n, status);
  const facts = {
    Kind: step.kind,
    Records: `${total(step.records)} (${format.flow(step.rate, status)})`,
    Failures: [failuresLink(step, total(step.failures)), ` (${format.flow(step.failure_rate, status)})`],
    ...troubleFacts(step, status),
    "Late, dropped": step.late_drops > 0 && format.count(step.late_drops),
    Watermark: [format.watermark(watermark), behind && h("div.muted", behind)],
    "Still for": held && step.still_for >= 1000 && format.duration(step.still_for),
    "Held by": held && [links([held.input].filter((i) => i >= 0)) || "itself", ` in slot ${held.slot}`],
    Cause: held && [links([held.origin]), originSlot(held), h("bdi", held.reason)],
    Inputs: links(step.inputs),
    "Side inputs": links(step.side_inputs),
  };
  return [
    h("h2", { key: step.index }, step.name),
    h("dl", { key: step.index }, Object.entries(facts).map(([key, value]) => value && h("div", { key }, h("dt", key), h("dd", value)))),
  ];
}

function legend() {
  const sample = (kind, meaning) =>
    h("li", h("svg", { width: 28, height: 10, "aria-hidden": true }, h("path.edge", { class: kind, d: "M2,5H26" })), meaning);
  return [
    h("p.muted", "Select a step to see what holds its watermark back. The arrow keys move between steps, and / finds one."),
    h("ul.legend",
      sample("", "input"),
      sample("side", "side input"),
      sample("holding", "the input with the lowest watermark"),
      sample("holding stuck", "the same, and it has stopped moving")),
  ];
}
