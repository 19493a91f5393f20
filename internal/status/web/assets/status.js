// The status page: it polls, and hands each status to the views.

import { Charts } from "./charts.js";
import { detail } from "./detail.js";
import { render, selectedRange, visible } from "./dom.js";
import { Failures } from "./failures.js";
import { Graph } from "./graph.js";
import { condition, heading } from "./header.js";
import { notices } from "./notices.js";
import { poll } from "./poll.js";
import { summary } from "./summary.js";
import { copies, slots, sources } from "./tables.js";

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

  document.title = visible(`${status.application || "Pipeline"}: ${condition(status, outage).text} · Weir`);
  render(element("heading"), heading(status, outage));
  render(element("summary"), summary(status));
  graph.show(status);
  render(element("detail"), detail(status.steps[graph.selected], status));
  charts.show(status.history);
  failures.show(status);
  render(element("slots"), slots(status));
  render(element("copies"), copies(status));
  render(element("sources"), sources(status));
}

const COUNTS = { records: 0, failures: 0, late_drops: 0, retries: 0, timeouts: 0, pauses: 0, convictions: 0, skipped: 0, parked: 0 };

// normalize turns the nulls of Go's empty slices into lists, fills in the counts that are zero, and tells each step its index.
function normalize(answer) {
  const lists = (object, ...names) => ({ ...object, ...Object.fromEntries(names.map((name) => [name, object[name] ?? []])) });
  const normal = lists(answer, "steps", "slots", "sources", "unlisted", "copies", "calls", "letters", "unheard", "uncounted", "history");
  normal.steps = normal.steps.map((step, index) => ({ ...COUNTS, ...lists(step, "inputs", "side_inputs", "recent"), index }));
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
