// What waits for a person's decision in a run, and what people have decided.

import { action, textField } from "../actions.js";
import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";
import { isOperator, signedInAs } from "../session.js";
import { stepLink } from "./runs.js";

const MAX_NOTE = 2000;

export async function decisionCards(run, verdict) {
  const results = verdict.steps.flatMap((step) =>
    step.assertions.map((result) => ({ ...result, step: step.step_id })),
  );
  const waiting = undecided(results);
  const decided = run.decisions ? (await readJson(run.decisions)).decisions : [];
  return [
    waiting.length > 0 && ui.card("Waits for a decision", waitingTable(run, waiting)),
    decided.length > 0 && ui.card("Decisions", decisionTable(decided)),
  ];
}

/** For under a step's evidence, where the reader makes up their mind. */
export const decisionButtons = (run, results) =>
  isOperator() &&
  undecided(results).map((group) =>
    h("p", { class: "decide" }, ui.muted(group[0].id), buttons(run, group)),
  );

/** The results of each assertion that waits. One decision settles it on all of its devices. */
function undecided(results) {
  const waiting = results.filter((result) => result.verdict === "PARTIAL");
  return [...Map.groupBy(waiting, (result) => result.id).values()];
}

const buttons = (run, results) => [decide(run, results, true), decide(run, results, false)];

function waitingTable(run, waiting) {
  const columns = {
    Step: ([{ step }]) => h("span", { class: "whole" }, stepLink(run.run_id, step)),
    Assertion: (results) => [
      ui.code(results[0].assertion),
      results.length > 1 && ui.aside(`on ${counted(results.length, "device")}`),
    ],
    "": (results) => h("div", { class: "decide" }, buttons(run, results)),
  };
  return ui.table(waiting, columns, { key: ([{ id }]) => id });
}

function decide({ run_id, seal, gate }, results, accepted) {
  const [{ id, assertion }] = results;
  const label = accepted ? "Accept" : "Reject";
  const start = ({ device, excerpt }) => [
    h("h4", "The start of the evidence", device && ` on ${device}`),
    logViewer(device, { name: `${id}.txt`, text: excerpt }),
  ];
  return action(label, {
    tone: accepted ? "good" : "bad",
    question: `${label} ${id}?`,
    details: () => [
      ui.code(assertion),
      results.map(start),
      h("p", `The run${gate ? " and its gate are" : " is"} judged again, with your decision.`),
    ],
    fields: textField("Note", "note", { maxlength: MAX_NOTE }),
    perform({ note }) {
      const who = { by: signedInAs(), decided_at: new Date().toISOString() };
      const decisions = [{ assertion: id, accepted, note, seal, ...who }];
      return call("verdicts.settle", { run_id, decisions });
    },
  });
}

function decisionTable(decisions) {
  const standing = new Map(decisions.map((decision) => [decision.assertion, decision]));
  return ui.table(decisions.toReversed(), {
    Assertion: (decision) => h("span", { class: "whole" }, decision.assertion),
    Decision: (decision) => [
      decision.accepted ? "accepted" : "rejected",
      standing.get(decision.assertion) !== decision && ui.aside("replaced by a later one"),
    ],
    By: (decision) => [decision.by, ui.aside(ui.when(decision.decided_at))],
    Note: (decision) => decision.note,
  });
}
