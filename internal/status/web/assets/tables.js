// The slots, the copies and the source partitions.

import { hasEnded } from "./diagnose.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { PHASE_TONES, badge, table } from "./parts.js";

const SLOT_TONES = { running: "good", restoring: "warn", paused: "warn", unowned: "bad", silent: "bad", stuck: "bad" };

const known = (lag) => (lag == null ? h("span.muted", "unknown") : format.count(lag));

const copyName = (name, local) => [h("bdi", name || "–"), local && h("span.muted", " (here)")];

export function slots(status) {
  if (status.slots.length === 0) return h("p.empty", "No slot is known yet.");
  const followed = status.slots.some((slot) => slot.followers?.length > 0);
  return table(["#Slot", "Owner", "State", "Watermark", "#Inbox lag", "#Last commit", ...(followed ? ["Followed by"] : [])], status.slots.map((slot, number) => ({
    key: number,
    cells: [
      number,
      h("div.owner", copyName(slot.owner, slot.local)),
      state(slot, status),
      format.watermark(slot.watermark),
      known(slot.inbox_lag),
      slot.last_commit ? `${format.duration(status.now - slot.last_commit)} ago` : "–",
      ...(followed ? [slot.followers?.map((one) => follower(one, status)) ?? "–"] : []),
    ],
  })));
}

function state({ state, local, outage, restored, to_restore: total }, status) {
  if (hasEnded(status) && state !== "finished") return badge("quiet", local ? "ended" : "unknown");
  if (status.outage && local) return badge("bad", "cut off");
  if (outage && ["running", "paused"].includes(state)) return badge("bad", "outage");
  return [
    badge(SLOT_TONES[state] ?? "quiet", state),
    state === "restoring" && total > 0 && h("div.restoration",
      h("progress", { value: restored, max: total, "aria-label": "Changelog offsets restored" }),
      ` ${format.brief(restored)} of ${format.brief(total)}`),
  ];
}

function follower({ copy, local, successor, caught_up: warm, unread }, status) {
  const role = successor ? "successor" : "standby";
  return h("div.owner", copyName(copy, local), " ",
    status.outage || hasEnded(status) ? badge("quiet", role) : badge(warm ? "good" : "warn", warm ? `warm ${role}` : `${role}, ${format.brief(unread)} behind`));
}

// copies is empty while this is the only one.
export function copies(status) {
  return status.copies.length > 1 && table(["Copy", "State", "#Slots", "#Last heard"], status.copies.map((copy, i) => ({
    key: `${i} ${copy.name}`,
    cells: [
      h("div.owner", copyName(copy.name, copy.local)),
      [
        copy.local && status.outage && !hasEnded(status) ? badge("bad", "cut off")
        : !copy.local && hasEnded(status) && copy.phase !== "failed" ? badge("quiet", "unknown")
        : copy.stuck ? badge("bad", "stuck")
        : badge(PHASE_TONES[copy.phase] ?? "quiet", copy.phase),
        copy.error && !copy.local && h("div.cause-of-end", format.shorten(copy.error, 300)),
      ],
      copy.phase === "unknown" ? known(null) : copy.slots,
      copy.local ? "–" : `${format.duration(status.now - copy.heard_at)} ago`,
    ],
  })));
}

export function sources(status) {
  if (status.sources.length + status.unlisted.length === 0) {
    const reads = status.steps.some((step) => step.kind === "source");
    return h("p.empty", reads ? `The partitions are not known${status.lag_unknown ? `: ${status.lag_unknown}` : ""}.` : "No partition of a topic is being read.");
  }
  // The scale has a floor, so that a lag of three records does not fill the bar.
  const most = status.sources.reduce((most, source) => Math.max(most, source.lag ?? 0), 1000);
  return table(["Topic", "#Partition", "#Slot", "#Lag"], [
    ...status.sources.map(({ topic, partition, slot, lag }) => ({
      key: `${topic} ${partition}`,
      cells: [h("div.topic", topic), partition, slot, [known(lag), lag != null && [" ", h("progress", { value: lag, max: most, "aria-hidden": true })]]],
    })),
    ...status.unlisted.map((topic) => ({ key: topic, cells: [h("div.topic", topic), "all", "–", known(null)] })),
  ]);
}
