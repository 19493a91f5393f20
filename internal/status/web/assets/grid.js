// Puts the steps on a grid. Data flows from each level to later ones, and the steps of a level
// are in different columns, so no two share a cell.

const byName = new Intl.Collator("en", { numeric: true }).compare;
const sourcesOf = (step) => [...new Set([...step.inputs, ...step.side_inputs])];

// arrange returns a { level, column } for each step. Every step must come after those that feed it.
export function arrange(steps) {
  const sources = steps.map(sourcesOf);
  const readers = steps.map(() => []);
  sources.forEach((list, i) => list.forEach((source) => readers[source].push(i)));

  const levels = levelsOf(sources, readers);
  const columns = columnsOf(steps, sources, readers, levels);
  return steps.map((_, i) => ({ level: levels[i], column: columns[i] }));
}

function levelsOf(sources, readers) {
  const levels = [];
  const isFeeder = [];
  sources.forEach((list, i) => {
    levels[i] = Math.max(-1, ...list.map((source) => levels[source])) + 1;
    isFeeder[i] = list.every((source) => isFeeder[source] && readers[source].length === 1);
  });
  // A branch that only feeds a late step, such as a side input, belongs next to that step.
  for (let i = levels.length - 1; i >= 0; i--) {
    if (isFeeder[i] && readers[i].length > 0) levels[i] = Math.min(...readers[i].map((reader) => levels[reader])) - 1;
  }
  return levels;
}

function columnsOf(steps, sources, readers, levels) {
  const stepsAfter = [];
  const rows = [];
  for (let i = levels.length - 1; i >= 0; i--) {
    stepsAfter[i] = Math.max(-1, ...readers[i].map((reader) => stepsAfter[reader])) + 1;
    (rows[levels[i]] ??= []).push(i);
  }

  const columns = [];
  const wish = (i) => {
    const nearest = Math.max(...sources[i].map((source) => levels[source]));
    return Math.min(levels.length, ...sources[i].filter((source) => levels[source] === nearest).map((source) => columns[source]));
  };
  rows.forEach((row) => {
    // Of the steps that wish for one column, the longest branch gets it, and so runs straight.
    const queue = row.map((i) => ({ i, wish: wish(i) }));
    queue.sort((a, b) => a.wish - b.wish || stepsAfter[b.i] - stepsAfter[a.i] || byName(steps[a.i].name, steps[b.i].name));
    let free = 0;
    for (const { i, wish } of queue) {
      columns[i] = sources[i].length > 0 ? Math.max(free, wish) : free;
      free = columns[i] + 1;
    }
  });
  return columns;
}
