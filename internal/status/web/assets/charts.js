// Throughput, lag and commit time, over one span of time.

import { h, render } from "./dom.js";
import * as format from "./format.js";

const SERIES = [
  { field: "rate", title: "Throughput", text: format.rate },
  { field: "lag", title: "Lag", text: format.brief },
  { field: "commit_ms", title: "Commit time here", text: format.millis },
];
const SHORTEST_SPAN = 30_000;

export class Charts {
  #element = document.getElementById("charts");
  #history = [];
  // pointer is from 0 to 1 across the charts, or null.
  #pointer = null;

  constructor() {
    const point = (share) => {
      this.#pointer = share;
      this.show(this.#history);
    };
    this.#element.addEventListener("pointerleave", () => point(null));
    this.#element.addEventListener("pointermove", ({ target, clientX }) => {
      const plot = target.closest("svg")?.getBoundingClientRect();
      point(plot ? (clientX - plot.left) / plot.width : null);
    });
  }

  show(history) {
    this.#history = history;
    const end = history.at(-1)?.at ?? 0;
    const span = Math.max(SHORTEST_SPAN, end - (history[0]?.at ?? 0));
    const x = (sample) => 100 - (100 * (end - sample.at)) / span;
    const pointed = this.#pointer == null ? null : history.find((sample) => x(sample) >= 100 * this.#pointer);
    render(this.#element,
      SERIES.map((series) => chart(series, history, x, pointed)),
      h("p.axis.muted", h("span", `${format.duration(span)} earlier`), h("span", history.length > 0 && `${format.clock((pointed ?? history.at(-1)).at)} UTC`)));
  }
}

function chart({ field, title, text }, history, x, pointed) {
  // A rate that lacks some slots says nothing if it is zero.
  const partial = (sample) => field === "rate" && sample?.partial;
  const isKnown = (sample) => sample?.[field] != null && !(partial(sample) && sample.rate === 0);
  const known = history.filter(isKnown);
  const peak = Math.max(0, ...known.map((sample) => sample[field]));
  // A second with no commit has no time, and the last commit's is still the news while all is well.
  const shown = pointed ?? (field === "commit_ms" && !history.at(-1)?.partial ? known : history).at(-1);
  const value = isKnown(shown) ? `${partial(shown) ? "≥ " : ""}${text(shown[field])}` : field === "commit_ms" || !shown ? "–" : "unknown";
  const point = (sample) => `${x(sample).toFixed(2)},${(100 - (92 * sample[field]) / (peak || 1)).toFixed(1)}`;

  // A second without a value is a gap, not a zero. A lone value is a dot, drawn as a stroke of no length.
  const runs = [[]];
  for (const sample of history) {
    if (isKnown(sample)) runs.at(-1).push(sample);
    else if (runs.at(-1).length > 0) runs.push([]);
  }
  const path = (close) => runs.filter((run) => run.length > 0).map((run) => `M${run.map(point).join("L")}${close(run)}`).join("");

  return h("figure.chart", { key: field, "data-series": field },
    h("figcaption", h("h2", title), h("span.muted", known.length > 0 && `peak ${text(peak)}`), h("strong", value)),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
      h("path.area", { d: path((run) => `V100H${x(run[0]).toFixed(2)}Z`) }),
      h("path.curve", { d: path(() => "") }),
      h("path.dots", { d: runs.filter((run) => run.length === 1).map(([sample]) => `M${point(sample)}h0`).join("") }),
      pointed && h("path.cursor", { d: `M${x(pointed).toFixed(2)},0V100` })));
}
