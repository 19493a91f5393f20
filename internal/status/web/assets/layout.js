// Turns the grid into pixels. It works along the flow and across it, so that one piece of code
// draws downwards and sideways.

import { waits } from "./diagnose.js";
import { arrange } from "./grid.js";
import { assignLanes } from "./lanes.js";

// A box's size depends only on its kind, so nothing moves while the figures change.
const WIDTH = 256;
const HEIGHT = 58;
const HOLD_HEIGHT = 56;
const MARGIN = 16;
const TRACK = 10;
const CORNER = 8;

// layOut returns the drawing's size, a rectangle for each step and an SVG path for each edge.
export function layOut(steps) {
  const cells = arrange(steps);
  const edges = steps.flatMap((step, to) => [
    ...[...new Set(step.inputs)].map((from) => ({ from, to, side: false })),
    ...[...new Set(step.side_inputs)].map((from) => ({ from, to, side: true })),
  ]);
  const tracks = assignLanes(edges, cells);

  // Boxes are wide and low, so a crowd of them is best stacked: a wide fan flows sideways.
  const span = (axis) => Math.max(0, ...cells.map((cell) => cell[axis] + 1));
  const sideways = span("column") > Math.max(4, span("level"));
  const orient = (along, across) => (sideways ? [along, across] : [across, along]);

  const heights = steps.map((step) => HEIGHT + (waits(step) ? HOLD_HEIGHT : 0));
  const length = (i) => (sideways ? WIDTH : heights[i]);
  const breadth = (i) => (sideways ? heights[i] : WIDTH);
  const gutter = sideways ? 10 : 20;
  const levels = bands(cells.map((cell) => cell.level), length, () => (sideways ? 44 : 22));
  const columns = bands(cells.map((cell) => cell.column), breadth, (n) => gutter + (tracks[n] ?? 0) * TRACK);

  const port = (i) => columns[cells[i].column].start + (sideways ? HEIGHT : WIDTH) / 2;
  const point = (along, across) => orient(along, across).join(",");
  for (const edge of edges) {
    const [first, last] = [cells[edge.from].level, cells[edge.to].level];
    const cross = (level, from, to) => turn(point, levels[level].end, levels[level + 1].start, from, to);
    const lane = edge.lane && columns[edge.lane.gutter].end + (gutter + TRACK) / 2 + edge.lane.track * TRACK;
    edge.path = `M${point(levels[first].start + length(edge.from), port(edge.from))}` +
      (edge.lane ? cross(first, port(edge.from), lane) + cross(last - 1, lane, port(edge.to)) : cross(first, port(edge.from), port(edge.to))) +
      `m${point(-5, -4)}l${point(5, 4)}l${point(-5, 4)}`;
  }

  const boxes = cells.map(({ level, column }, i) => {
    const [x, y] = orient(levels[level].start, columns[column].start);
    return { x, y, width: WIDTH, height: heights[i] };
  });
  const [width, height] = orient((levels.at(-1)?.end ?? 0) + MARGIN, columns.at(-1)?.next ?? 0);
  return { width, height, boxes, edges };
}

// bands lays levels or columns one after another, each as large as its largest box.
function bands(bandOfStep, sizeOf, gapAfter) {
  const sizes = [];
  bandOfStep.forEach((band, i) => (sizes[band] = Math.max(sizes[band] ?? 0, sizeOf(i))));
  let next = MARGIN;
  return Array.from(sizes, (size = 0, n) => {
    const start = next;
    next += size + gapAfter(n);
    return { start, end: start + size, next };
  });
}

// turn crosses the gap between two levels, from one position across the flow to another.
// Its square shape lets the edges of a fan fall on one line.
function turn(point, start, end, from, to) {
  if (from === to) return `L${point(end, to)}`;
  const middle = (start + end) / 2 - 2;
  const corner = Math.min(CORNER, Math.abs(to - from) / 2);
  const inwards = Math.sign(to - from) * corner;
  return `L${point(middle - corner, from)}Q${point(middle, from)} ${point(middle, from + inwards)}` +
    `L${point(middle, to - inwards)}Q${point(middle, to)} ${point(middle + corner, to)}L${point(end, to)}`;
}
