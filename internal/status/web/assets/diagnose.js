// What a status means: whether the run keeps up, which steps are stuck and which are failing.

import { count, duration, plural, rate } from "./format.js";

// A watermark moves once a commit, so a few still seconds are normal.
export const STUCK_AFTER = 10_000;
const FAILING_FOR = 60_000;
const TREND_SAMPLES = 30;
// Records always wait for the next commit, so a lag of this many seconds of input is none.
const HARMLESS_SECONDS = 3;

const WAITING_KINDS = new Set(["flatten", "group", "combine", "stateful"]);

export const hasEnded = (status) => ["finished", "stopped", "failed"].includes(status.phase);

// waits says whether a step is one at which a slow input delays the others, or a window.
export const waits = (step) => WAITING_KINDS.has(step.kind);

// Every composer ends in a Flatten of its failures. Its watermark matters only to a later step, which is then stuck itself.
export const delaysOutput = (step) => waits(step) && step.held != null && !/(^|\/)weir\.Failures[^/]*$/.test(step.name);

// A bounded job's watermarks stand still until its input ends, and that is no fault.
export function isStuck(step, status) {
  return ["running", "warming"].includes(status.phase) && status.progress == null && delaysOutput(step) && step.still_for >= STUCK_AFTER;
}

export function isFailing(step, status) {
  return !hasEnded(status) && (step.failure_rate > 0 || status.now - step.recent[0]?.at < FAILING_FOR);
}

export const isPaused = (step) => step.paused_slots > 0;

// isRetrying also covers time-outs, and elements that wait for another attempt.
export function isRetrying(step, status) {
  return !hasEnded(status) && (step.set_aside > 0 || status.now - step.last_setback?.at < FAILING_FOR);
}

// byCause groups held steps by what holds them, since one silent partition stalls all that follows it.
export function byCause(steps) {
  const causes = new Map();
  for (const step of steps) {
    const key = `${step.held.origin} ${step.held.origin_slot}`;
    if (!causes.has(key)) causes.set(key, { key, held: step.held, steps: [] });
    causes.get(key).steps.push(step);
  }
  return [...causes.values()];
}

// pace answers "is it keeping up?" with a tone, a verdict and the figures behind it.
export function pace(status) {
  const answer = (tone, verdict, detail) => ({ tone, verdict, detail });
  if (hasEnded(status)) return answer("quiet", "The run has ended", `It made ${plural(status.commits, "commit")}.`);
  if (status.phase === "starting") return answer("quiet", "Starting", "No record has been read yet.");
  if (status.phase === "restoring") return answer("warn", "Restoring state", "A slot reads no input until it has its state.");
  // The lag may be small or unknown, and no input gets past the step all the same.
  if (status.steps?.some(isPaused)) return answer("bad", "Paused for an outage", "A step takes no input until its dependency is back.");

  const samples = status.history.slice(-TREND_SAMPLES);
  const last = samples.at(-1);
  if (last?.lag == null) return answer("quiet", "The lag is not known", last && `Reading ${rate(last.rate)}.`);

  const figures = `Reading ${rate(last.rate)}, with a lag of ${count(last.lag)}`;
  const meanRate = mean(samples.map((sample) => sample.rate));
  if (last.lag <= meanRate * HARMLESS_SECONDS) return answer("good", "Keeping up", `${figures}.`);

  const known = samples.filter((sample) => sample.lag != null);
  if (known.length < 5) return answer("quiet", "Too early to tell", `${figures}.`);
  // A lag that was zero a moment ago is a burst, or a trickle that is caught between two commits.
  if (known.slice(-5).some((sample) => sample.lag === 0)) return answer("good", "Keeping up", `${figures}.`);

  const growth = slope(known);
  const noise = meanRate * 0.02;
  if (growth < -noise) return answer("warn", "Catching up", `${figures}: about ${duration((last.lag / -growth) * 1000)} to go.`);
  if (meanRate === 0) return answer("bad", "Not reading", `${figures}.`);
  if (growth > noise) return answer("bad", "Falling behind", `${figures} that grows by ${rate(growth)}.`);
  return answer("warn", "Behind, and not gaining", `${figures}.`);
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// slope is the lag's growth in a second, by least squares, because commits make the lag a sawtooth.
function slope(samples) {
  const at = mean(samples.map((s) => s.at));
  const lag = mean(samples.map((s) => s.lag));
  return (1000 * mean(samples.map((s) => (s.at - at) * (s.lag - lag)))) / mean(samples.map((s) => (s.at - at) ** 2));
}
