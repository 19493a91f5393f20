// An edge that skips levels runs in a lane, in the gutter between two columns, where it crosses no box.
// Long edges that share an end share a lane: a hundred steps may all feed one Flatten of failures.

// assignLanes sets edge.lane to { gutter, track } where an edge needs one. Gutter n is after column n.
// It returns the number of tracks in each gutter.
export function assignLanes(edges, cells) {
  const long = edges.filter(({ from, to }) => cells[to].level - cells[from].level > 1);
  const leaving = tally(long.map((edge) => edge.from));
  const arriving = tally(long.map((edge) => edge.to));

  const lanes = new Map();
  for (const edge of long) {
    const spreads = leaving[edge.from] > arriving[edge.to];
    const [hub, other] = spreads ? [edge.from, edge.to] : [edge.to, edge.from];
    const key = `${spreads} ${hub}`;
    if (!lanes.has(key)) {
      const { column } = cells[hub];
      lanes.set(key, { gutter: cells[other].column < column ? column - 1 : column, first: Infinity, last: 0 });
    }
    edge.lane = lanes.get(key);
    edge.lane.first = Math.min(edge.lane.first, cells[edge.from].level);
    edge.lane.last = Math.max(edge.lane.last, cells[edge.to].level);
  }

  const busyUntil = [];
  for (const lane of [...lanes.values()].sort((a, b) => a.first - b.first)) {
    const tracks = (busyUntil[lane.gutter] ??= []);
    const free = tracks.findIndex((level) => level <= lane.first);
    lane.track = free < 0 ? tracks.length : free;
    tracks[lane.track] = lane.last;
  }
  return busyUntil.map((tracks) => tracks.length);
}

function tally(indexes) {
  const counts = [];
  for (const i of indexes) counts[i] = (counts[i] ?? 0) + 1;
  return counts;
}
