// The status page: it polls, and hands each status to the views.

import { Charts } from "./charts.js";
import { detail } from "./detail.js";
import { render, selectedRange, visible } from "./dom.js";
import { Failures } from "./failures.js";
import { Graph } from "./graph.js";
import { heading, notices } from "./header.js";
import { poll } from "./poll.js";
import { summary } from "./summary.js";
import { slots, sources } from "./tables.js";

const element = (id) => document.getElementById(id);

const graph = new Graph(show);
const charts = new Charts();
const failures = new Failures();
let status = null;
let outage = null;
let paused = false;

function show() {
  render(element("notices"), notices(status, outage, paused));
  document.body.classList.toggle("stale", outage != null);
  if (!status) return;

  document.title = visible(`${status.application || "Pipeline"}: ${outage ? "unreachable" : status.phase} · Weir`);
  render(element("heading"), heading(status, outage));
  render(element("summary"), summary(status));
  graph.show(status);
  render(element("detail"), detail(status.steps[graph.selected], status));
  charts.show(status.history);
  failures.show(status);
  render(element("slots"), slots(status));
  render(element("sources"), sources(status));
}

// normalize turns the nulls of Go's empty slices into lists, and tells each step its index.
function normalize(answer) {
  const lists = (object, ...names) => ({ ...object, ...Object.fromEntries(names.map((name) => [name, object[name] ?? []])) });
  const normal = lists(answer, "steps", "slots", "sources", "history");
  normal.steps = normal.steps.map((step, index) => ({ ...lists(step, "inputs", "side_inputs", "recent"), index }));
  return normal;
}

document.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-jump], [data-failures]")?.dataset;
  if (link?.jump) graph.jumpTo(Number(link.jump));
  if (link?.failures) failures.reveal(Number(link.failures));
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === element("search") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  element("search").focus();
  element("search").select();
});

document.addEventListener("selectionchange", () => {
  element("selecting").hidden = selectedRange() == null;
});

element("pause").addEventListener("click", () => {
  paused = !paused;
  render(element("pause"), paused ? "Resume" : "Pause");
  show();
});

poll("status.json", (answer, trouble) => {
  if (answer && !paused) status = normalize(answer);
  outage = trouble;
  show();
});
