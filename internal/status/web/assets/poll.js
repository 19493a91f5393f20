import { h } from "./dom.js";
import { clock } from "./format.js";

const INTERVAL = 1000;
// Without a limit, a server that hangs would leave old figures looking live.
const TIMEOUT = 5000;

// poll fetches JSON for ever. It calls show with the last good answer, if any, and with
// the outage, if the last attempt failed.
export async function poll(url, show) {
  let answer = null;
  let answeredAt = null;
  for (;;) {
    let outage = null;
    const asked = Date.now();
    // A hidden page's timers run once a minute, and it would miss the end of the run. So the server keeps its interval.
    const wait = document.hidden ? INTERVAL / 1000 : 0;
    try {
      answer = await get(url, wait);
      answeredAt = Date.now();
    } catch (error) {
      outage = { cause: causeOf(error), answeredAt };
    }
    // In a task of its own, a fault in a view reaches the console and does not end the polling.
    setTimeout(show, 0, answer, outage);
    const left = INTERVAL - (Date.now() - asked);
    if (left > 0) await new Promise((resolve) => setTimeout(resolve, left));
  }
}

async function get(url, wait) {
  const response = await fetch(url, { cache: "no-store", headers: { Prefer: `wait=${wait}` }, signal: AbortSignal.timeout(TIMEOUT) });
  if (!response.ok) throw new Error(`it answered with status ${response.status}`);
  return response.json();
}

function causeOf(error) {
  if (error.name === "TimeoutError") return `it did not answer within ${TIMEOUT / 1000} seconds`;
  if (error instanceof SyntaxError) return "its answer is not JSON";
  return error instanceof TypeError ? "the connection failed" : error.message;
}

export function outageNotice({ cause, answeredAt }) {
  return h("p.notice.bad", { key: "outage" },
    h("strong.marked", `Cannot reach the server: ${cause}.`),
    answeredAt && ` What you see is from ${clock(answeredAt)} UTC.`,
    " Trying again.");
}
