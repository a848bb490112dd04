// A plan's history: its steps by its runs, in which a flaky step is a chequered row.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../parts.js";
import { statusOf } from "./runs.js";

const SIGNS = { PASS: "✓", FAIL: "✕", PARTIAL: "?", INCONCLUSIVE: "!" };
const FLAKY_FLIPS = 2;

export const planHistory = ({ query }) => ({
  concerns: (event) => event.event_type === "wicked.verdict.recorded",
  restMs: 2000,
  async render() {
    const { plan: scenario = "", device, cursor } = query;
    const page = await call("runs.history", { scenario, device, cursor });
    const tools = ui.filters(
      "history",
      h("input", { type: "hidden", name: "plan", value: scenario }),
      ui.field("Device", "device", device, { size: 10 }),
    );
    const none = page.next ? "No recent run matches. Older ones may." : "No run matches.";
    const left = page.steps_left_out;
    return [
      ui.heading(`History of ${scenario}`, { above: ui.link("runs", "Runs"), tools }),
      ui.card("", page.runs.length ? [grid(page), legend(page.runs)] : ui.empty(none)),
      left > 0 && ui.notice(`Not shown: ${counted(left, "step")} that flipped no more than these.`),
      ui.cursorPager("history", query, "cursor", page.next),
    ];
  },
});

function grid({ runs, steps }) {
  const cells = (verdictIn, step) => runs.map((run, i) => cell(runs, i, verdictIn(run, i), step));
  const row = ({ step, title, verdicts, flips }) =>
    h(
      "tr",
      h(
        "th",
        { scope: "row" },
        h("span", { class: "line", title }, ui.muted(step), " ", title),
        flips >= FLAKY_FLIPS && ui.badge(`${flips} flips`, "warn"),
      ),
      cells((_, i) => verdicts[i], step),
    );
  const whole = h("tr", h("th", { scope: "row" }, "The whole run"), cells(statusOf));
  return h("div", { class: "history" }, h("table", h("tbody", whole, steps.map(row))));
}

function cell(runs, index, verdict, step) {
  const [run, older] = runs.slice(index);
  const title = `${verdict ?? "No verdict"}, ${new Date(run.started_at).toLocaleString()}`;
  const link = ui.link(`runs/${run.run_id}`, SIGNS[verdict] ?? "·", { step });
  Object.assign(link, { title, ariaLabel: title });
  const isNewVersion = older && older.plan !== run.plan;
  return h("td", { "data-tone": ui.toneOf(verdict), class: isNewVersion && "changed" }, link);
}

function legend(runs) {
  const signs = Object.entries(SIGNS).map(([verdict, sign]) => `${sign} ${verdict}`);
  const words = [
    `${counted(runs.length, "run")}, the newest on the left: ${signs.join(", ")}, · no verdict.`,
    "A flip is from passing to not passing, or back; steps with the most are first.",
    "An upright line is where the plan changed.",
  ];
  return ui.empty(words.join(" "));
}
