// Whether the application keeps up.

import { hasEnded, isHanging, isPaused } from "./diagnose.js";
import { clock, count, duration, plural, rate } from "./format.js";

// Records always wait for the next commit, so a lag of this many seconds of input is none.
const HARMLESS_SECONDS = 3;
const RECENT_SAMPLES = 5;
// A lag that jumps about is judged over this long.
const TREND_SPAN = 10_000;

const answer = (tone, verdict, detail) => ({ tone, verdict, detail });

// pace answers with a tone, a verdict and the figures behind it.
export function pace(status) {
  if (hasEnded(status)) return answer("quiet", "The run has ended", `It made ${plural(status.commits, "commit")}.`);
  if (status.outage) return answer("bad", "Kafka cannot be reached", `Since ${clock(status.outage.since)} UTC. The lag is unknown.`);

  const byLag = judgeLag(status);
  const slots = status.slots ?? [];
  const some = (...states) => slots.some((slot) => states.includes(slot.state));
  const despite = (tone, verdict, detail) => answer(tone, verdict, [detail, byLag.detail].filter(Boolean).join(" "));
  // The lag may be small or unknown, and no input gets past these all the same.
  if (status.copies?.some((copy) => copy.migration)) return answer("warn", "Migrating the state", "No slot runs until that is done.");
  if (status.calls?.some(isHanging)) return despite("bad", "Stuck in a call");
  if (status.steps?.some(isPaused)) return despite("bad", "Paused for an outage", "A step takes no input until its dependency is back.");
  if (status.calls?.length > 0) return despite("warn", "In a long call");
  if (!some("running", "paused") && status.phase === "starting") {
    return status.commits > 0 ? answer("warn", "Out of its group", status.waiting) : answer("quiet", "Starting", status.waiting);
  }
  if (some("restoring") && (!some("running", "paused") || byLag.tone !== "bad")) return despite("warn", "Restoring state", "A slot reads no input until it has its state.");
  if (status.steps?.some((step) => step.loading_slots > 0) && !some("unowned", "silent")) return despite("warn", "Loading a table", "The streams that look it up wait.");
  if (some("unowned", "silent") && byLag.tone !== "bad") return despite("warn", "Not all slots run");
  return byLag;
}

function judgeLag(status) {
  const samples = status.history ?? [];
  const last = samples.at(-1);
  const reading = last && (last.partial ? last.rate > 0 && `Reading at least ${rate(last.rate)}` : `Reading ${rate(last.rate)}`);
  if (last?.lag == null || status.lag_unknown) {
    return answer("quiet", "The lag is not known", [reading && `${reading}.`, status.lag_unknown && `The lag is unknown: ${status.lag_unknown}.`].filter(Boolean).join(" "));
  }

  const figures = `${reading ? `${reading}, with a` : "A"} lag of ${count(last.lag)}`;
  const recent = samples.slice(-RECENT_SAMPLES);
  const recentRate = mean(recent.map((sample) => sample.rate));
  // A lag that was zero a moment ago is a burst, or a trickle that is caught between two commits.
  if (last.lag <= recentRate * HARMLESS_SECONDS || recent.some((sample) => sample.lag === 0)) return answer("good", "Keeping up", `${figures}.`);

  const surveys = lastSurveys(samples);
  if (surveys.length < 3) return answer("quiet", "Too early to tell", `${figures}.`);
  const growth = growthOf(surveys, recentRate * 0.02);
  if (growth < 0) return answer("warn", "Catching up", `${figures}: about ${duration((last.lag / -growth) * 1000)} to go.`);
  const trend = growth > 0 ? `${figures} that grows by ${rate(growth)}.` : `${figures}.`;
  if (recentRate === 0 && !recent.some((sample) => sample.partial)) return answer("bad", "Not reading", trend);
  return growth > 0 ? answer("bad", "Falling behind", trend) : answer("warn", "Behind, and not gaining", trend);
}

// lastSurveys has each recent measurement of the lag once, back to the last gap.
function lastSurveys(samples) {
  const points = [];
  for (const { at, lag, lag_at: measured = at } of samples.toReversed()) {
    if (lag == null || (points.length >= 3 && points.at(-1).at - measured > TREND_SPAN)) break;
    if (measured !== points[0]?.at) points.unshift({ at: measured, lag });
  }
  return points;
}

// growthOf is the lag's in a second, or 0 if that is only noise. It is the latest change if the one before agrees, so that it follows a new rate at once.
function growthOf(points, noise) {
  const [before, latest] = [points.slice(-3, -1), points.slice(-2)].map(([a, b]) => (1000 * (b.lag - a.lag)) / (b.at - a.at));
  if (Math.abs(latest) <= noise && Math.abs(before) <= noise) return 0;
  if (before * latest > 0 && Math.min(Math.abs(before), Math.abs(latest)) > noise) return latest;

  // Commits make the lag a sawtooth. Least squares give its trend, which counts if it is twice its standard error.
  const [at, lag] = [mean(points.map((p) => p.at)), mean(points.map((p) => p.lag))];
  const spread = mean(points.map((p) => (p.at - at) ** 2));
  const slope = mean(points.map((p) => (p.at - at) * (p.lag - lag))) / spread;
  const error = Math.sqrt(mean(points.map((p) => (p.lag - lag - slope * (p.at - at)) ** 2)) / spread / (points.length - 2));
  return Math.abs(slope) > 2 * error && Math.abs(1000 * slope) > noise ? 1000 * slope : 0;
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
