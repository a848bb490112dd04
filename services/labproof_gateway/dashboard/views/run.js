// One run, step by step.

import { action } from "../actions.js";
import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { firstFew, number } from "../format.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";
import { decisionCards } from "./run-decisions.js";
import { progress, statusOf, stepLink, took } from "./runs.js";
import { stepPanel } from "./step.js";
import { hasMatched, marksOf } from "./step-evidence.js";

const PAGE = 100;
// Scrolling to one of the first steps would only hide the verdict.
const STEPS_IN_VIEW = 5;
const MAX_LINKED_STEPS = 20;
const NOT_PASSING = ["FAIL", "INCONCLUSIVE", "PARTIAL"];
const GENERATED = ["check", "probe"];
const NO_SUCH_RUN =
  "No run has this id. If it is queued, it shows here once an executor takes it. " +
  "Otherwise it was refused, or has been pruned.";
const STATES = {
  waiting: () => [
    "No step has begun. It waits for its devices; see ",
    ui.link("lab", "the lab"),
    ".",
  ],
  stalled: () => "Its executor is gone, and none has taken it over yet.",
  judging: () => "Its evidence is sealed, and waits for the reviewer's verdict.",
  stopping: (run) => `Cancelled by ${run.cancelled_by}. Its cleanup still runs.`,
};

export function run({ id, query }) {
  // Chosen once, so that a verdict does not turn the page under its reader.
  let place;
  return {
    concerns: (event) => event.payload.run_id === id,
    async render() {
      const run = await find(id);
      if (!run) return [ui.heading("No such run", { above: above() }), ui.notice(NO_SUCH_RUN)];
      const [plan, verdict] = await Promise.all(
        [run.plan, run.document].map((digest) => digest && readJson(digest)),
      );
      place ??= placeOf(query, run, plan, verdict);
      const page = await stepsAt(place, id);
      const panel = async (step) => {
        if (step.step !== place.step) return stepPanel(step, page.run, plan, false);
        const wanted = stepPanel(await completed(step, verdict), page.run, plan, place.isOpen);
        wanted.toggleAttribute("data-arrive", Boolean(query.step) || place.index >= STEPS_IN_VIEW);
        return wanted;
      };
      const panels = await Promise.all(page.steps.map(panel));
      return [
        summary(page.run),
        verdict && (await decisionCards(run, verdict)),
        ui.card("Steps", linksToTrouble(id, verdict, page), panels),
        pager(id, place.offset, page),
        await consoles(run, verdict),
      ];
    },
  };
}

const above = () => ui.link("runs", "Runs");

async function find(run_id) {
  try {
    return (await call("runs.show", { run_id, limit: 0 })).run;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

/** Where the address says, or else at the step that gave the verdict, or the one in flight. */
function placeOf(query, run, plan, verdict) {
  if (query.offset) return { offset: Number(query.offset) };
  const culprit = ["FAIL", "INCONCLUSIVE"].includes(run.verdict) && stepWith(run.verdict, verdict);
  const step = query.step ?? (culprit || run.current_step);
  const index = plan.steps.findIndex(({ id }) => id === step);
  if (index < 0) return { offset: 0 };
  return { step, index, offset: index - (index % PAGE), isOpen: step !== run.current_step };
}

const stepWith = (outcome, { steps }) =>
  (steps.find((step) => step.verdict === outcome) ?? steps.find(isTrouble))?.step_id;

const isTrouble = (step) => NOT_PASSING.includes(step.verdict);

/** Large steps make a page short, and then it must start at the step that is wanted. */
async function stepsAt(place, run_id) {
  const page = await call("runs.show", { run_id, offset: place.offset, limit: PAGE });
  if (page.next === null || !(page.next <= place.index)) return page;
  place.offset = place.index;
  return stepsAt(place, run_id);
}

/** Puts back what was too large for the service's answer. */
async function completed(step, verdict) {
  if (step.record || !step.sha256) return step;
  const judged = verdict?.steps.find(({ step_id }) => step_id === step.step);
  return { ...step, record: await readJson(step.sha256), verdict: judged };
}

function summary(run) {
  const status = statusOf(run);
  const tools = [
    !run.finished_at && !run.cancelled_by && cancel(run),
    ui.download("Plan", run.plan, "plan.json"),
    ui.download("Verdict", run.document, "verdict.json"),
  ];
  const words = run.reason || STATES[status]?.(run);
  return [
    ui.heading(run.scenario, { status, above: above(), tools }),
    words && ui.notice(h("span", { class: "exact" }, words), ui.toneOf(status)),
    ui.facts({
      Gate: run.gate && [ui.link(`gates/${run.gate.gate_id}`, "Show"), ` (its ${run.gate.kind})`],
      Devices: firstFew(run.devices, 12),
      Steps: progress(run),
      Started: ui.when(run.started_at),
      Took: took(run),
      "Asked by": run.requested_by,
      "Cancelled by": run.cancelled_by,
      Plan: [
        ui.link(`plans/${run.plan}`, "Read"),
        " · ",
        ui.link("history", "History", { plan: run.scenario }),
      ],
      File: !GENERATED.includes(run.gate?.kind) && ui.code(run.source),
      Events: ui.link("events", "Show", { text: run.run_id }),
      Id: ui.code(run.run_id),
    }),
  ];
}

const cancel = ({ run_id, scenario, gate }) =>
  action("Cancel run", {
    tone: "bad",
    question: `Cancel the run of ${scenario}?`,
    details: [
      h("p", "The step in flight is stopped, and the rest are skipped."),
      h("p", "If any step has begun, the cleanup still runs."),
      gate && h("p", "Its gate counts it as not passed."),
      gate?.kind === "restore" && ui.notice("It restores the lab, which may be left changed."),
    ],
    async perform() {
      const { already_over } = await call("runs.cancel", { run_id });
      if (already_over) throw new Error("the run is already over, so nothing was cancelled");
    },
  });

function linksToTrouble(id, verdict, { run, steps }) {
  const trouble = verdict?.steps.filter(isTrouble) ?? [];
  if (!trouble.length || steps.length === run.steps) return null;
  const links = trouble
    .slice(0, MAX_LINKED_STEPS)
    .map(({ step_id }) => [stepLink(id, step_id), " "]);
  const rest = trouble.length - links.length;
  return h("p", { class: "inset" }, "Not passing: ", links, rest > 0 && `and ${number(rest)} more`);
}

function pager(id, offset, { run, steps, next }) {
  if (steps.length === run.steps) return null;
  const page = (text, start) => ui.link(`runs/${id}`, text, { offset: String(start) });
  return ui.pager(
    steps.length > 0 && ui.muted(`${offset + 1} to ${offset + steps.length} of ${run.steps}`),
    offset > 0 && page("First steps", 0),
    offset > PAGE && page("Earlier steps", offset - PAGE),
    next && page("Later steps", next),
  );
}

async function consoles(run, verdict) {
  const index = run.seal && (await readJson(run.seal)).files["consoles.json"];
  const logs = index ? (await readJson(index)).logs : [];
  const results = verdict?.steps.flatMap((step) => step.assertions) ?? [];
  const matches = results.filter((result) => result.id === "fail_on" && hasMatched(result));
  const panel = ({ device, file, gaps }) => {
    const marks = marksOf(matches.filter((match) => match.device === device));
    return ui.panel(
      device,
      marks.length > 0,
      device,
      gaps.length > 0 && ui.notice(`Some output may be missing: ${gaps[0].reason}.`),
      logViewer(`${file.sha256} ${marks.length}`, { name: file.path, whole: file, marks }),
    );
  };
  return logs.length > 0 && ui.card("Consoles", logs.map(panel));
}
