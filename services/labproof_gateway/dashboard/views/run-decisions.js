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
  const decided = await decisionsIn(run);
  const standing = new Map(decided.map((decision) => [decision.assertion, decision]));
  const change = (decision) => {
    if (standing.get(decision.assertion) !== decision) return ui.muted("replaced by a later one");
    const own = results.filter(({ id }) => id === decision.assertion);
    return own.length > 0 && decide(run, own, !decision.accepted);
  };
  const on = ({ assertion }) => h("span", { class: "whole" }, assertion);
  return [
    waiting.length > 0 && ui.card("Waits for a decision", waitingTable(run, waiting)),
    decisionCard(decided.toReversed(), on, { "": change }),
  ];
}

const deedOf = ({ accepted }) => (accepted ? "accepted" : "rejected");

const decisionsIn = async (run) => (run.decisions ? (await readJson(run.decisions)).decisions : []);

/** `on` makes the cell that says what a decision is about. */
export function decisionCard(decisions, on, moreColumns) {
  const columns = {
    Decision: (decision) => ui.badge(deedOf(decision), decision.accepted ? "good" : "bad"),
    On: on,
    By: (decision) => [decision.by, ui.aside(ui.when(decision.decided_at))],
    Note: (decision) => decision.note,
    ...moreColumns,
  };
  const table = ui.table(decisions, columns, { wide: ["On"] });
  return decisions.length > 0 && ui.card("Decisions", table);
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
    "": (results) => buttons(run, results),
  };
  return ui.table(waiting, columns, { key: ([{ id }]) => id, wide: ["Step", "Assertion"] });
}

function decide(run, results, accepted) {
  const { run_id, seal, gate } = run;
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
    async perform({ note }) {
      await requireNoNewer(run, id);
      const who = { by: signedInAs(), decided_at: new Date().toISOString() };
      const decisions = [{ assertion: id, accepted, note, seal, ...who }];
      return call("verdicts.settle", { run_id, decisions });
    },
  });
}

/** A dialog can stay open for long, and must not overrule what its reader has not seen. */
async function requireNoNewer(seen, id) {
  const { run } = await call("runs.show", { run_id: seen.run_id, limit: 0 });
  const since = (await decisionsIn(run)).slice((await decisionsIn(seen)).length);
  const newer = since.findLast(({ assertion }) => assertion === id);
  if (newer) throw new Error(`it was ${deedOf(newer)} meanwhile by ${newer.by}; go back to see`);
}
