// What a status means: which steps are stuck, and which are failing.

// A watermark moves once a commit, so a few still seconds are normal.
export const STUCK_AFTER = 10_000;
const FAILING_FOR = 60_000;
// A call may be merely slow until it has lasted this long.
const HANGING_AFTER = 30_000;

const WAITING_KINDS = new Set(["flatten", "group", "combine", "stateful"]);

export const hasEnded = (status) => ["finished", "stopped", "failed"].includes(status.phase);

// waits says whether a step is one at which a slow input delays the others, or a window.
export const waits = (step) => WAITING_KINDS.has(step.kind);

// Every composer ends in a Flatten of its failures. Its watermark matters only to a later step, which is then stuck itself.
export const delaysOutput = (step) => waits(step) && step.held != null && !/(^|\/)weir\.Failures[^/]*(\/Flatten)?$/.test(step.name);

// A bounded job's watermarks stand still until its input ends, and that is no fault.
export function isStuck(step, status) {
  return !hasEnded(status) && status.progress == null && delaysOutput(step) && step.still_for >= STUCK_AFTER;
}

export function isFailing(step, status) {
  return !hasEnded(status) && (step.failure_rate > 0 || status.now - step.recent[0]?.at < FAILING_FOR);
}

export const isHanging = (call) => call.overdue || call.for >= HANGING_AFTER;

// callIn returns the longest of the step's long calls, if it has any.
export const callIn = (step, status) => status.calls.filter((call) => call.step_index === step.index).toSorted((a, b) => b.for - a.for)[0];

export const isPaused = (step) => step.paused_slots > 0;

// isRetrying also covers time-outs, and elements that wait for another attempt.
export function isRetrying(step, status) {
  return !hasEnded(status) && (step.set_aside > 0 || step.parked > 0 || status.now - step.last_setback?.at < FAILING_FOR);
}

// byCause groups held steps by what holds them, since one silent partition stalls all that follows it.
export function byCause(steps) {
  const causes = new Map();
  for (const step of steps) {
    const key = `${step.held.origin} ${step.held.reason}`;
    if (!causes.has(key)) causes.set(key, { key, held: step.held, steps: [] });
    causes.get(key).steps.push(step);
  }
  return [...causes.values()];
}
