// Small pieces that several views share.

import { h } from "./dom.js";

export const PHASE_TONES = { running: "good", finished: "good", restoring: "warn", warming: "warn", failed: "bad", silent: "bad" };

// stepLink jumps to a step in the graph.
export const stepLink = (step) => h("button.link", { type: "button", key: step.index, "data-jump": step.index }, step.name);

// failuresLink jumps to a step's recent failures, if it has any.
export const failuresLink = (step, text) =>
  (step.recent.length > 0 ? h("button.link", { type: "button", "data-failures": step.index }, text) : text);

// originSlot comes between a hold's origin and its reason. Several partitions are in no one slot.
export const originSlot = (held) => (/^partitions |(and|;) partitions? /.test(held.reason) ? ": " : ` in slot ${held.origin_slot}: `);

export const commas = (views) => views.map((view, i) => [i > 0 && ", ", view]);

// lines keeps the line breaks of a text that is meant to have them.
export const lines = (text) => h("pre", text.trimEnd().split("\n").map((line) => h("div", line.replaceAll("\t", "    ") || " ")));

// badge shows a state in words, with a sign and a colour for its tone.
export const badge = (tone, text) => h("span.badge.marked", { key: text, class: tone }, text);

// table takes each column as its heading, which is a number's if it starts with #.
export function table(headings, rows) {
  const kind = (i) => ({ class: headings[i].startsWith("#") && "number" });
  const label = (i) => headings[i].replace("#", "");
  return h("table",
    h("thead", h("tr", headings.map((_, i) => h("th", { scope: "col", ...kind(i) }, label(i))))),
    h("tbody", rows.map(({ key, cells }) => h("tr", { key }, cells.map((cell, i) => h("td", { "data-label": label(i), ...kind(i) }, cell))))));
}
