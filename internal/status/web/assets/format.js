// Numbers and times as text. Times are in UTC, so that they agree with logs and with window bounds.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => whole.format(n);

export const short = (n) => (n > 0 && n < 0.01 ? "<0.01" : compact.format(n < 1 ? n.toFixed(2) : n));

// brief is exact for as long as that takes little room.
export const brief = (n) => (n < 100_000 ? count(n) : short(n));

export const rate = (n) => `${short(n)}/s`;

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

// atLeast marks the text of a figure that lacks some slots. Nothing is known of one that is zero.
const atLeast = (text, n, partial) => (!partial ? text : n > 0 ? `≥ ${text}` : text.replace("0", "?"));

// counted is for a count of the whole application, and flow for a rate.
export const counted = (text, n, status) => atLeast(text, n, status.uncounted.length > 0);
export const flow = (n, status) => atLeast(rate(n), n, status.unheard.length > 0 || status.outage != null);

// shorten cuts from the middle, since a wrapped error has its reason at the end.
export function shorten(text, most) {
  const characters = [...text];
  return characters.length <= most ? text : `${characters.slice(0, most / 2).join("")} […] ${characters.slice(-most / 2).join("")}`;
}

export const percent = (share) => `${Math.floor(share * 100)}%`;

export const millis = (ms) => (ms < 1000 ? `${short(ms)} ms` : `${short(ms / 1000)} s`);

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${count(Math.floor(hours / 24))}d`;
}

export function dateTime(ms) {
  const date = new Date(ms);
  // Beam's times reach further than JavaScript's.
  if (Number.isNaN(date.getTime())) return ms > 0 ? "end of time" : "start of time";
  return date.toISOString().replace("T", " ").slice(0, -5);
}

export const clock = (ms) => dateTime(ms).slice(-8);

export function watermark({ state, at, idle }) {
  const text = state === "at" ? dateTime(at) : state === "none" ? "none yet" : state;
  return idle ? `${text}, idle` : text;
}
