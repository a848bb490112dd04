// One step of a run: what was done, each assertion's result, and the evidence.

import { h } from "../dom.js";
import { counted, duration } from "../format.js";
import * as ui from "../parts.js";

const TEXTS = ["stdout", "stderr", "content", "body"];
const NEEDS_A_LOOK = ["FAIL", "PARTIAL", "INCONCLUSIVE", "interrupted"];

function statusOf(step, run) {
  if (step.status) return step.verdict?.verdict ?? step.status;
  return run.state === "running" && run.current_step === step.step ? "running" : "pending";
}

export function stepPanel(step, run) {
  const { record, verdict } = step;
  const status = statusOf(step, run);
  const summary = [
    ui.badge(status),
    h("span", { class: "muted step-id" }, step.step),
    h("span", { class: "grow" }, step.description || ui.code(step.action)),
    record && ui.muted(duration(record.duration_ms)),
  ];
  return ui.panel(
    step.step,
    NEEDS_A_LOOK.includes(status),
    summary,
    h("pre", { class: "command" }, step.action),
    record?.execution_notes && h("p", record.execution_notes),
    verdict &&
      (verdict.assertions.length ? assertionTable(verdict.assertions) : h("p", verdict.reason)),
    Object.entries(record?.evidence ?? {}).map(evidence),
    step.status && !record && h("p", "The record is too large to show here."),
    h("p", ui.download("Record", step.sha256, step.file)),
  );
}

function assertionTable(results) {
  return ui.table(results, {
    Result: (result) => ui.badge(result.verdict),
    Assertion: (result) => [ui.code(result.assertion), ui.aside(result.device)],
    Expected: (result) => result.expected,
    Found: (result) => result.found,
  });
}

function evidence([name, item]) {
  const notes = [
    item.device && `on ${item.device}`,
    item.exit_code !== null && `exit code ${item.exit_code}`,
    item.status_code !== null && `status ${item.status_code}`,
    item.exists !== null && (item.exists ? "exists" : "does not exist"),
    item.timed_out && "timed out",
    item.attempts.length > 0 && counted(item.attempts.length, "attempt"),
    item.error ?? item.skipped,
  ];
  const headers = Object.entries(item.headers ?? {}).map((header) => header.join(": "));
  return h(
    "div",
    { class: "evidence" },
    h("h3", name, ui.muted(notes.filter(Boolean).join(" · "))),
    headers.length > 0 && [h("h4", "headers"), ui.output(headers.join("\n"))],
    TEXTS.filter((field) => item[field] || item.artifacts[field]).map((field) => text(item, field)),
  );
}

function text(item, field) {
  const artifact = item.artifacts[field];
  return [
    h("h4", field, item.truncated.includes(field) && " (its end was not kept)"),
    ui.output(item[field] ?? ""),
    artifact &&
      ui.download(
        `All ${counted(artifact.bytes, "byte")}`,
        artifact.sha256,
        artifact.path.split("/").pop(),
      ),
  ];
}
