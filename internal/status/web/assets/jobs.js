// The job server's list of jobs.

import { h, render } from "./dom.js";
import { dateTime } from "./format.js";
import { badge, table } from "./parts.js";
import { outageNotice, poll } from "./poll.js";

const TONES = { RUNNING: "good", DONE: "good", CANCELLING: "warn", FAILED: "bad" };

function row({ id, name, application, state, started }) {
  return {
    key: id,
    cells: [
      h("a", { href: `jobs/${encodeURIComponent(id)}/` }, name || id),
      application,
      badge(TONES[state] ?? "quiet", state.toLowerCase()),
      started > 0 ? dateTime(started) : "–",
      h("span.muted", id),
    ],
  };
}

poll("jobs.json", (jobs, outage) => {
  render(document.getElementById("notices"), outage && outageNotice(outage));
  document.body.classList.toggle("stale", outage != null);
  if (outage) return;
  render(document.getElementById("jobs"), jobs?.length > 0
    ? table(["Job", "Application", "State", "Started (UTC)", "Id"], jobs.map(row))
    : h("p.empty", "No job has been submitted yet."));
});
