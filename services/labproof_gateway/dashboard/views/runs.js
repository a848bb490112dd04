// The list of runs, and the words for how a run stands.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, elapsed, firstFew, number } from "../format.js";
import * as ui from "../parts.js";
import { listing, VERDICTS } from "./listing.js";

const NONE_YET = "No run yet. Start one with `labproof run PLAN --remote`.";
const RUN_QUEUE = "executor_wicked_testrun_requested";

export function statusOf(run) {
  if (run.state === "sealed") return "judging";
  if (run.state !== "running") return run.verdict ?? run.state;
  if (run.cancelled_by) return "stopping";
  return run.devices.length && !run.steps_done && !run.current_step ? "waiting" : "running";
}

export function progress(run) {
  if (run.finished_at) return run.cancelled ? "cancelled" : run.steps;
  return [
    h("progress", { max: run.steps, value: run.steps_done, "aria-label": "Steps" }),
    ui.aside(`${run.steps_done} of ${run.steps}`),
  ];
}

/** Nobody knows when a stalled run stopped. */
export const took = (run) => run.state !== "stalled" && elapsed(run.started_at, run.finished_at);

/** It lets go of the focus, or the screen would take the reader to be busy here and not scroll. */
export const stepLink = (run_id, step, text = step) =>
  Object.assign(ui.link(`runs/${run_id}`, text, { step }), {
    onclick: (event) => event.target.blur(),
  });

export function runTable(rows, none = NONE_YET) {
  const columns = {
    Verdict: (run) => ui.badge(statusOf(run)),
    Plan: (run) => [ui.rowLink(`runs/${run.run_id}`, run.scenario), ui.aside(run.reason)],
    Run: (run) => [
      h("code", { class: "short-id" }, run.run_id),
      run.gate && ui.aside({ class: "whole" }, `gate's ${run.gate.kind}`),
    ],
    Devices: (run) => firstFew(run.devices),
    Steps: progress,
    Started: (run) => [ui.when(run.started_at), ui.aside(run.requested_by)],
    Took: took,
  };
  return ui.table(rows, columns, { key: (run) => run.run_id, none, wide: ["Plan"] });
}

export const runs = listing({
  noun: "run",
  cursor: "cursor",
  concerns: ({ domain, event_type }) =>
    domain === "wicked-testing" || event_type === "wicked.request.rejected",
  fields: ({ scenario, text = scenario, device, verdict }) => [
    ui.field("Plan", "text", text, { placeholder: "a part of its name" }),
    ui.field("Device", "device", device, { size: 10 }),
    ui.choice("Verdict", "verdict", verdict, VERDICTS),
  ],
  find,
  tableOf: runTable,
});

async function find({ cursor, verdict, scenario, device, gate, text = scenario }) {
  const isFiltered = Boolean(text || verdict || device || gate);
  const wanted = { cursor, verdict, scenario, device, gate_id: gate, text };
  const asking = call(isFiltered ? "runs.search" : "runs.list", wanted);
  const [page, notices] = await Promise.all([asking, notYetRuns()]);
  const ofGate = gate && h("p", "Only the runs of ", ui.link(`gates/${gate}`, "one gate"), ".");
  const status = isFiltered ? matches(page, cursor) : counted(page.total, "run");
  return { rows: page.runs, next: page.next, status, notices: [notices, ofGate] };
}

/** A search stops when its page is full, so only one that fits on a page has a total. */
function matches({ runs, total, next }, cursor) {
  if (cursor || next) return `${number(runs.length)} matching on this page`;
  return `${number(runs.length)} of ${counted(total, "run")}`;
}

/** Requests that are in no list of runs, because no executor has begun them. */
async function notYetRuns() {
  const [{ queues }, refused] = await Promise.all([
    call("core.status"),
    call("runs.refusals", { limit: 0 }),
  ]);
  const queued = queues[RUN_QUEUE];
  const plans = ui.link("plans", counted(refused.total, "plan"));
  return [
    queued > 0 && ui.notice(`Queued for an executor, and not listed: ${counted(queued, "run")}.`),
    refused.total > 0 && ui.notice(["Refused, and waiting for approval: ", plans, "."]),
  ];
}
