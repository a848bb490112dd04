// Runs: the list, and one run step by step.

import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { counted, elapsed, firstFew } from "../format.js";
import * as ui from "../parts.js";
import { stepPanel } from "./step.js";

const PAGE = 50;
const MAX_SEARCHES = 20;
const VERDICTS = ["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE"];
const NO_RUNS = "No run yet. Start one with `labproof run PLAN --remote`.";

const statusOf = (run) => run.verdict ?? (run.state === "sealed" ? "judging" : run.state);

function progress(run) {
  const text = `${run.steps_done} of ${run.steps}`;
  if (run.finished_at) return run.cancelled ? "cancelled" : run.steps;
  return [
    h("progress", { max: run.steps, value: run.steps_done, "aria-label": "Steps" }),
    ui.aside(text),
  ];
}

export function runTable(rows, none = NO_RUNS) {
  const columns = {
    Verdict: (run) => ui.badge(statusOf(run)),
    Plan: (run) => [ui.rowLink(`runs/${run.run_id}`, run.scenario), ui.aside(run.reason)],
    Run: (run) => h("code", { class: "short-id" }, run.run_id),
    Devices: (run) => firstFew(run.devices),
    Steps: progress,
    Started: (run) => ui.when(run.started_at),
    Took: (run) => elapsed(run.started_at, run.finished_at),
  };
  return ui.table(rows, columns, { key: (run) => run.run_id, none });
}

export const runs = ({ query }) => ({
  concerns: (event) => event.domain === "wicked-testing",
  async render() {
    const page = await search(query);
    const tools = ui.filters(
      "runs",
      ui.field("Plan", "scenario", query.scenario, { placeholder: "its whole name" }),
      ui.choice("Verdict", "verdict", query.verdict, VERDICTS),
    );
    const none = page.total ? `No ${page.next ? "recent " : ""}run matches.` : NO_RUNS;
    return [
      ui.heading("Runs", { status: counted(page.total, "run"), tools }),
      ui.card("", runTable(page.runs, none)),
      ui.pager("runs", query, "cursor", page.next),
    ];
  },
});

// A filtered answer covers only so many runs, and may be short though more match.
async function search({ cursor, verdict, scenario }) {
  const found = [];
  for (let searches = 1; ; searches++) {
    const page = await call("runs.list", { cursor, verdict, scenario, limit: PAGE - found.length });
    found.push(...page.runs);
    cursor = page.next;
    if (!cursor || found.length === PAGE || searches === MAX_SEARCHES)
      return { ...page, runs: found };
  }
}

export const run = ({ id, query }) => ({
  concerns: (event) => event.payload.run_id === id,
  async render() {
    const { run, steps, next } = await call("runs.show", { run_id: id, offset: query.offset });
    const plan = await readJson(run.plan);
    const tools = [
      ui.download("Plan", run.plan, "plan.json"),
      ui.download("Verdict", run.document, "verdict.json"),
    ];
    return [
      ui.heading(run.scenario, { status: statusOf(run), above: ui.link("runs", "Runs"), tools }),
      run.reason && ui.notice(run.reason, ui.toneOf(run.verdict)),
      run.state === "stalled" && ui.notice("Its executor is gone, and none has taken it over yet."),
      ui.facts({
        Devices: firstFew(run.devices, 12),
        Steps: progress(run),
        Started: ui.when(run.started_at),
        Took: elapsed(run.started_at, run.finished_at),
        File: ui.code(run.source),
        Id: ui.code(run.run_id),
        Events: ui.link("events", "Show", { text: run.run_id }),
      }),
      ui.card(
        "Steps",
        steps.map((step) => stepPanel(step, run, plan)),
      ),
      ui.pager(`runs/${id}`, query, "offset", next, ["First steps", "Later steps"]),
    ];
  },
});
