// The graph's viewport: what is selected, found and in view.

import { box } from "./box.js";
import { isStuck, waits } from "./diagnose.js";
import { h, render } from "./dom.js";
import { percent, plural } from "./format.js";
import { layOut } from "./layout.js";

// Below the zoom for names a box shows only its name, at full size. Below that of the overview it has no room for that either.
// Fit shows no small text, and no box without a name: it lists the names of a graph that is too large.
const ZOOM = { least: 0.02, overview: 0.3, names: 0.6, legible: 0.92, most: 2, step: 1.25 };
const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export class Graph {
  // selected is a step's index, or null.
  selected = null;
  #status;
  #shape;
  #layout;
  #zoom = 1;
  #fitted = false;
  #viewport = document.getElementById("graph");
  #search = document.getElementById("search");
  #onSelect;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#viewport.addEventListener("click", ({ target }) => {
      const step = target.closest("[data-step]")?.dataset.step;
      if (step) this.jumpTo(Number(step), "nearest");
    });
    this.#viewport.addEventListener("keydown", (event) => this.#navigate(event));
    this.#search.addEventListener("input", () => this.#find(-1));
    this.#search.addEventListener("keydown", ({ key }) => key === "Enter" && this.#find(this.selected ?? -1));

    const onClick = (id, zoom) => document.getElementById(id).addEventListener("click", () => this.#layout && this.#zoomTo(zoom(), id === "zoom-fit"));
    onClick("zoom-in", () => this.#zoom * ZOOM.step);
    onClick("zoom-out", () => this.#zoom / ZOOM.step);
    onClick("zoom-reset", () => 1);
    onClick("zoom-fit", () => Math.min(1, this.#viewport.clientWidth / this.#layout.width, this.#viewport.clientHeight / this.#layout.height));
  }

  show(status) {
    this.#status = status;
    // A restart may bring another pipeline, in which an index means another step.
    const shape = JSON.stringify(status.steps.map((step) => [step.name, step.kind, step.inputs, step.side_inputs]));
    if (shape !== this.#shape) {
      this.#shape = shape;
      this.#layout = layOut(status.steps);
      this.selected = null;
    }
    this.#draw();
  }

  // jumpTo selects a step, scrolls to it and gives it the keyboard.
  jumpTo(index, position = "center") {
    this.#select(index);
    this.#reveal(index, position).focus({ preventScroll: true });
  }

  #select(index) {
    this.selected = index;
    this.#onSelect();
  }

  #reveal(index, position) {
    const wasOverview = this.#style() !== "whole";
    if (wasOverview) this.#zoomTo(1);
    const element = this.#viewport.querySelector(`[data-step="${index}"]`);
    // Centring with scrollIntoView would also move the page when the step is in plain view.
    if (position === "center" || wasOverview) {
      const { x, y, width, height } = this.#layout.boxes[index];
      this.#centre(x + width / 2, y + height / 2);
    }
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
    return element;
  }

  #centre(x, y) {
    this.#viewport.scrollTo(x * this.#zoom - this.#viewport.clientWidth / 2, y * this.#zoom - this.#viewport.clientHeight / 2);
  }

  #style() {
    if (this.#zoom < ZOOM.overview) return this.#fitted ? "list" : "overview";
    return this.#zoom < (this.#fitted ? ZOOM.legible : ZOOM.names) ? "names" : "whole";
  }

  #zoomTo(zoom, fitted = false) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#viewport;
    const middle = [(scrollLeft + clientWidth / 2) / this.#zoom, (scrollTop + clientHeight / 2) / this.#zoom];
    this.#zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, zoom));
    this.#fitted = fitted;
    this.#draw();
    if (fitted) this.#viewport.scrollTo(0, 0);
    else this.#centre(...middle);
  }

  // matches is null without a query.
  #matches() {
    const query = this.#search.value.trim().toLowerCase();
    return query ? this.#status.steps.filter((step) => step.name.toLowerCase().includes(query)).map((step) => step.index) : null;
  }

  #find(after) {
    if (!this.#status) return;
    const matches = this.#matches() ?? [];
    const next = matches.find((index) => index > after) ?? matches[0];
    this.#select(next ?? this.selected);
    if (next !== undefined) this.#reveal(next, "center");
  }

  #navigate(event) {
    const from = event.target.dataset.step;
    if (event.key === "Escape") this.#select(null);
    if (!from || !(event.key in DIRECTIONS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.jumpTo(neighbour(this.#layout.boxes, Number(from), DIRECTIONS[event.key]), "nearest");
  }

  #draw() {
    const status = this.#status;
    const { width, height, boxes, edges } = this.#layout;
    const matches = this.#matches();
    const blamed = new Set(status.steps.filter((step) => isStuck(step, status)).map((step) => step.held.origin));
    const marks = (index) => ({
      selected: index === this.selected,
      // One stop for the Tab key, so that it need not pass a hundred boxes.
      tabStop: index === (this.selected ?? 0),
      found: matches?.includes(index),
      dimmed: matches?.length > 0 && !matches.includes(index),
      blamed: blamed.has(index),
    });

    render(document.getElementById("matches"), matches ? `${matches.length} of ${status.steps.length}` : plural(status.steps.length, "step"));
    render(document.getElementById("zoom-reset"), percent(this.#zoom + 0.005));
    // A transform leaves the scrollable size as it was, so the outer element has the scaled one.
    render(this.#viewport, status.steps.length === 0 ? h("p.empty", "The steps appear when the run has begun.")
      : this.#style() === "list" ? h("div.list", status.steps.map((step) => box(step, status, null, marks(step.index))))
      : h("div.extent", { style: { width: `${Math.floor(width * this.#zoom)}px`, height: `${Math.floor(height * this.#zoom)}px` } },
        h("div.drawing", { class: this.#style(), style: { transform: `scale(${this.#zoom})`, fontSize: `${12 / this.#zoom}px` } },
          h("svg", { width, height, "aria-hidden": true }, lines(edges, status, this.selected)),
          status.steps.map((step) => box(step, status, boxes[step.index], marks(step.index))))));
  }
}

// lines puts the marked edges last, since edges that share a lane cover each other.
function lines(edges, status, selected) {
  const marked = edges.map((edge) => {
    const step = status.steps[edge.to];
    const holding = waits(step) && step.held?.input === edge.from;
    const near = edge.from === selected || edge.to === selected;
    return { edge, order: 2 * holding + near, class: [edge.side && "side", near && "near", holding && "holding", holding && isStuck(step, status) && "stuck"] };
  });
  return marked.sort((a, b) => a.order - b.order).map(({ edge, class: classes }) =>
    h("path.edge", { key: `${edge.from} ${edge.to}`, d: edge.path, class: classes, "data-from": edge.from, "data-to": edge.to }));
}

// neighbour is the nearest box in a direction, preferring those in line, or the same box at the edge.
function neighbour(boxes, from, [dx, dy]) {
  let best = { index: from, distance: Infinity };
  boxes.forEach(({ x, y }, index) => {
    const [right, down] = [x - boxes[from].x, y - boxes[from].y];
    const ahead = right * dx + down * dy;
    const distance = ahead + 3 * Math.abs(right * dy + down * dx);
    if (ahead > 0 && distance < best.distance) best = { index, distance };
  });
  return best.index;
}
