// One step of a run: what was done, each assertion's result, and the evidence.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { withoutColours } from "../log/text.js";
import * as ui from "../parts.js";
import { decisionButtons } from "./run-decisions.js";
import { stepLink } from "./runs.js";
import { evidence, hasMatched, showLine } from "./step-evidence.js";

const NEEDS_A_LOOK = ["FAIL", "PARTIAL", "INCONCLUSIVE", "interrupted"];
const UNSEEN = /( {2,}|[^\S \n]|\p{Default_Ignorable_Code_Point})/u;

function statusOf(step, run) {
  if (step.status) return step.verdict?.verdict ?? step.status;
  if (run.current_step !== step.step) return "pending";
  return run.state === "stalled" ? "stalled" : "running";
}

export function stepPanel(step, run, plan, isOpen) {
  const { record, verdict } = step;
  const status = statusOf(step, run);
  const results = (verdict?.assertions ?? []).map((result) => withSubject(result, plan));
  const matches = results.filter((result) => result.item);
  const summary = [
    ui.badge(status),
    h("span", { class: "muted step-id" }, step.step),
    h("span", { class: "grow" }, step.description || ui.code(step.action)),
    record && ui.muted(duration(record.duration_ms)),
  ];
  return ui.panel(
    step.step,
    isOpen || NEEDS_A_LOOK.includes(status),
    summary,
    h("pre", { class: "command" }, record?.action ?? step.action),
    record?.execution_notes && h("p", record.execution_notes),
    verdict?.reason && !isFromResult(verdict) && h("p", { class: "exact" }, verdict.reason),
    results.length > 0 && assertionTable(results),
    Object.entries(record?.evidence ?? {}).map(([name, item]) => evidence(name, item, matches)),
    step.status &&
      !record &&
      h("p", "Its evidence is large. ", stepLink(run.run_id, step.step, "Show it")),
    decisionButtons(run, results),
    h("p", ui.download("Record", step.sha256, step.file)),
  );
}

/** A step can fail though its assertions hold, and then only its reason says why. */
const isFromResult = ({ reason, assertions }) =>
  assertions.some(({ assertion }) => reason.startsWith(assertion));

/** Adds the item and field of a result that matched a line, which only the plan knows. */
function withSubject(result, plan) {
  const subject = hasMatched(result) && plan.assertions?.find(({ id }) => id === result.id);
  if (!subject || subject.path) return result;
  return { ...result, item: subject.item, field: subject.field };
}

function assertionTable(results) {
  const columns = {
    Result: (result) => ui.badge(result.verdict),
    Assertion: (result) => [exactly(result.assertion), ui.aside(result.device)],
    Expected: (result) => exactly(result.expected),
    Found: (result) => [exactly(result.found), matchedLine(result), ui.aside(result.warning)],
  };
  return ui.table(results, columns, { wide: ["Assertion"] });
}

function matchedLine(result) {
  const line = { class: "matched", title: "Show this line", onclick: () => showLine(result) };
  return result.item && h("button", line, withoutColours(result.excerpt).trim());
}

/** A text that is to be compared with another, so nothing in it may go unseen. */
export function exactly(text) {
  const spell = (part) => {
    if (part[0] === " ") return h("span", { class: "spaces" }, part);
    return h("span", { class: "muted" }, `\\u${part.codePointAt(0).toString(16).padStart(4, "0")}`);
  };
  const parts = text.split(UNSEEN).map((part, i) => (i % 2 ? spell(part) : part));
  return h("code", { class: "exact" }, parts);
}
