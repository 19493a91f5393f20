// The recent failures of each step, with origin, input and error side by side.

import { h, render, selectedRange } from "./dom.js";
import { clock, counted, dateTime, flow, plural, shorten } from "./format.js";
import { lines } from "./parts.js";

const OPEN_AT_FIRST = 3;
const LONG_MESSAGE = 400;
const NO_RECORDS = "Failures were counted, but their records are not known: they are from earlier runs, or from a copy that serves no page.";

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
      ? h("p.empty", counted ? NO_RECORDS : status.uncounted.length > 0 || status.slots.length === 0 ? "None is known." : "No record has failed.")
      : failed.map((step, i) => group(step, status, this.#shown.get(step.name), i < OPEN_AT_FIRST)));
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

function group(step, status, failures, open) {
  const outdated = failures[0].at !== step.recent[0].at;
  return h("details.group", { key: step.name, "data-failures-of": step.index, open },
    h("summary",
      h("strong", h("bdi", step.name)),
      h("span.muted", ` ${counted(plural(step.failures, "failure"), step.failures, status)}, ${flow(step.failure_rate, status)}`),
      outdated && h("span.marked.warn.outdated", "Newer ones wait while you read these")),
    h("table",
      h("thead", h("tr", ["Time", "Origin", "Input", "Error"].map((heading) => h("th", { scope: "col" }, heading)))),
      h("tbody", failures.map(row))));
}

const record = (text) => (text === "" ? h("span.muted", "empty") : h("div.record", text));

function kafkaRecord({ topic, partition, offset, key, value, headers = [] }) {
  const part = (label, { text, binary }) =>
    h("div.part", h("span.muted", label), text == null ? h("span.muted", "null") : binary ? h("div.record", h("span.muted", "hex "), text) : record(text));
  return [
    topic && h("div.place.muted", `${topic}, partition ${partition}, offset ${offset}`),
    part("key", key), part("value", value),
    headers.map((header) => part(["header ", h("bdi", header.name)], header)),
  ];
}

function row({ at, origin, input, record: kafka, type, message, stack }) {
  const short = shorten(message, LONG_MESSAGE);
  return h("tr", { key: JSON.stringify([at, origin, input, kafka, message]) },
    h("td.time", { title: `${dateTime(at)} UTC` }, clock(at)),
    h("td.origin", { "data-label": "Origin" }, origin == null ? h("span.muted", "not tracked") : record(origin)),
    h("td.input", { "data-label": "Input" }, kafka ? kafkaRecord(kafka) : record(input)),
    h("td.error", { "data-label": "Error" },
      h("div.message", short),
      short !== message && h("details", h("summary.muted", "more of the message"), lines(message)),
      stack ? h("details", h("summary.muted", `${type}, with its stack`), lines(stack)) : h("div.type.muted", type)));
}
