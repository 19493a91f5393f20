// The slots and the source partitions.

import { hasEnded } from "./diagnose.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, table } from "./parts.js";

const SLOT_TONES = { running: "good", restoring: "warn", paused: "warn", unowned: "bad" };

export function slots(status) {
  if (status.slots.length === 0) return h("p.empty", "No slot is known yet.");
  return table(["#Slot", "Owner", "State", "Watermark", "#Inbox lag", "#Last commit"], status.slots.map((slot, number) => ({
    key: number,
    cells: [
      number,
      h("div.owner", h("bdi", slot.owner || "–"), slot.local && h("span.muted", " (here)")),
      slot.local && hasEnded(status) && slot.state !== "finished" ? badge("quiet", "ended") : state(slot),
      format.watermark(slot.watermark),
      format.count(slot.inbox_lag),
      slot.last_commit ? `${format.duration(status.now - slot.last_commit)} ago` : "–",
    ],
  })));
}

function state({ state, restored, to_restore: total }) {
  return [
    badge(SLOT_TONES[state] ?? "quiet", state),
    state === "restoring" && total > 0 && h("div.restoration",
      h("progress", { value: restored, max: total, "aria-label": "Changelog offsets restored" }),
      ` ${format.brief(restored)} of ${format.brief(total)}`),
  ];
}

export function sources(status) {
  if (status.sources.length === 0) return h("p.empty", "No partition of a topic is being read.");
  // The scale has a floor, so that a lag of three records does not fill the bar.
  const most = status.sources.reduce((most, source) => Math.max(most, source.lag), 1000);
  return table(["Topic", "#Partition", "#Slot", "#Lag"], status.sources.map(({ topic, partition, slot, lag }) => ({
    key: `${topic} ${partition}`,
    cells: [h("div.topic", topic), partition, slot, [format.count(lag), " ", h("progress", { value: lag, max: most, "aria-hidden": true })]],
  })));
}
