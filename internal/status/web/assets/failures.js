// The recent failures of each step, with origin, input and error side by side.

import { h, render, selectedRange } from "./dom.js";
import { clock, dateTime, plural, rate } from "./format.js";
import { lines } from "./parts.js";

const OPEN_AT_FIRST = 3;

export class Failures {
  #element = document.getElementById("failures");
  #shown = new Map();

  show(status) {
    const failed = status.steps.filter((step) => step.recent.length > 0);
    // A busy step replaces all its failures every second, which nobody could read or copy.
    this.#shown = new Map(failed.map(({ index, name, recent }) =>
      [name, (this.#isBeingRead(index) && this.#shown.get(name)) || recent]));
    const counted = status.steps.some((step) => step.failures > 0);
    render(this.#element, failed.length === 0
      ? h("p.empty", counted ? "Failures were counted, but their records are not known to this process." : "No record has failed in this process.")
      : failed.map((step, i) => group(step, this.#shown.get(step.name), i < OPEN_AT_FIRST)));
  }

  reveal(index) {
    const element = this.#groupOf(index);
    element.open = true;
    element.scrollIntoView({ block: "nearest" });
    element.querySelector("summary").focus({ preventScroll: true });
  }

  #groupOf(index) {
    return this.#element.querySelector(`[data-failures-of="${index}"]`);
  }

  #isBeingRead(index) {
    const list = this.#groupOf(index)?.querySelector("table");
    return list?.parentElement.open && (list.matches(":hover, :has(details[open], :focus-visible)") || selectedRange()?.intersectsNode(list));
  }
}

function group(step, failures, open) {
  const outdated = failures[0].at !== step.recent[0].at;
  return h("details.group", { key: step.name, "data-failures-of": step.index, open },
    h("summary",
      h("strong", h("bdi", step.name)),
      h("span.muted", ` ${plural(step.failures, "failure")}, ${rate(step.failure_rate)}`),
      outdated && h("span.marked.warn.outdated", "Newer ones wait while you read these")),
    h("table",
      h("thead", h("tr", ["Time", "Origin", "Input", "Error"].map((heading) => h("th", { scope: "col" }, heading)))),
      h("tbody", failures.map(row))));
}

function row({ at, origin, input, type, message, stack }) {
  const record = (text) => (text === "" ? h("span.muted", "empty") : h("div.record", text));
  return h("tr", { key: JSON.stringify([at, origin, input, message]) },
    h("td.time", { title: `${dateTime(at)} UTC` }, clock(at)),
    h("td.origin", { "data-label": "Origin" }, origin == null ? h("span.muted", "not tracked") : record(origin)),
    h("td.input", { "data-label": "Input" }, record(input)),
    h("td.error", { "data-label": "Error" },
      h("div.message", message),
      stack ? h("details", h("summary.muted", `${type}, with its stack`), lines(stack)) : h("div.type.muted", type)));
}
