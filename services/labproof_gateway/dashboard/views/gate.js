// One gate: all that its comment says, task by task.

import { action } from "../actions.js";
import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { counted, elapsed, firstFew } from "../format.js";
import { originFacts } from "../origin.js";
import * as ui from "../parts.js";
import { statusOf, titleOf } from "./gates.js";
import { changeDrawn } from "./review.js";
import { decisionCard } from "./run-decisions.js";
import { weakening } from "./weakening.js";

const MAX_FIELDS = 20;
const PAGES = ["First rows", "More tasks and devices"];
const NOT_ENOUGH = " Accepting it is not enough for this gate to pass.";
const PROBE_RUN = "Its run only says whether each flow was as predicted, and so may be FAIL.";
const JUDGED_TWICE =
  "An earlier release ran it. The run's own verdict is only of its assertions, and may differ.";

export const gate = ({ id, query }) => ({
  concerns: (event) => event.payload.gate_id === id,
  pollMs: 2000,
  async render() {
    const gate = await call("gates.show", { gate_id: id, offset: query.offset });
    const summary = gate.documents && (await readJson(gate.documents.summary));
    const [status, words] = [statusOf(gate), gate.reason || gate.note];
    const above = ui.link("gates", "Gates");
    return [
      ui.heading(titleOf(gate), { status, above, tools: toolsOf(gate) }),
      words && ui.notice(words, ui.toneOf(status) ?? "none"),
      nextSteps(gate, summary),
      summary?.remarks.map((remark) => ui.notice(ui.prose(remark), "none")),
      ui.facts({
        ...originFacts(gate.origin),
        Change: !gate.origin?.pull_request && gate.change,
        Asked: ui.when(gate.requested_at),
        "Asked by": gate.requested_by,
        "Cancelled by": gate.stop?.by,
        Took: elapsed(gate.requested_at, gate.decided_at),
        Events: gate.correlation_id && ui.link("events", "Show", { text: gate.correlation_id }),
        Id: ui.code(gate.gate_id),
      }),
      caveats({ ...gate, ...summary }),
      decisions(summary),
      ui.card("Tasks", taskTable(gate, summary)),
      coverage(gate.devices, summary),
      ui.cursorPager(`gates/${id}`, query, "offset", gate.next, PAGES),
      await drawingOf(gate),
    ];
  },
});

function toolsOf({ gate_id, documents, verdict, stop }) {
  if (documents) {
    return [
      ui.download("Comment", documents.comment, "comment.md"),
      ui.download("Summary", documents.summary, "summary.json"),
      ui.download("JUnit", documents.junit, "junit.xml"),
    ];
  }
  const cancel = action("Cancel gate", {
    tone: "bad",
    question: "Cancel this gate?",
    details: "What runs is stopped, and the lab is restored. The gate cannot pass after that.",
    async perform() {
      const gate = await call("gates.cancel", { gate_id });
      if (gate.verdict) throw new Error(`the gate was decided meanwhile: ${gate.verdict}`);
    },
  });
  return !verdict && !stop && cancel;
}

function nextSteps(gate, summary) {
  if (gate.newer) {
    return ui.notice(["Its pull request has ", ui.link(`gates/${gate.newer}`, "a newer gate"), "."]);
  }
  if (gate.stop?.cause === "refused" && gate.reason.includes("not approved")) {
    const plans = ui.link("plans", "Read and approve its plans", { gate: gate.gate_id });
    return ui.notice([plans, ", then ask for the gate again."]);
  }
  const waiting = (summary?.plans ?? gate.tasks).filter((task) => task.verdict === "PARTIAL");
  const isLost =
    ["FAIL", "INCONCLUSIVE"].includes(gate.verdict) ||
    gate.tasks.some((task) => task.status === "skipped");
  const words = [" waits for a person's decision.", isLost && NOT_ENOUGH];
  return waiting.map((task) => ui.notice([ui.link(`runs/${task.id}`, task.name), words]));
}

function caveats({ unread, more_unread, ...gate }) {
  return [
    weakening("gate", gate),
    unread.length > 0 && ui.card("Not all of the change was read", ui.bullets(unread, more_unread)),
  ];
}

function decisions(summary) {
  const rows = (summary?.plans ?? []).flatMap((task) =>
    (task.decisions ?? []).map((decision) => ({ task, ...decision })),
  );
  const on = (row) => [ui.link(`runs/${row.task.id}`, row.task.name), ui.aside(row.assertion)];
  return decisionCard(rows, on);
}

function taskTable(gate, summary) {
  const summed = summary ? [...summary.plans, ...summary.campaigns] : [];
  const problems = new Map(summed.map((task) => [task.id, task.problems]));
  const isReleased = summary && !("revision" in summary);
  const name = (task) => {
    const path = pathOf(task, gate);
    const text = task.kind === "plan" && task.lab === "twin" ? `${task.name} on the twin` : task.name;
    return path ? ui.rowLink(path, text) : text;
  };
  const columns = {
    Result: (task) => ui.badge(task.verdict ?? task.status),
    Task: (task) => [ui.muted(task.kind), " ", name(task), ui.aside(task.why)],
    Outcome: (task) => [
      task.reason,
      isReleased && task.reason.endsWith("carried out") && ui.aside(JUDGED_TWICE),
      task.kind === "probe" && task.verdict === "INCONCLUSIVE" && ui.aside(PROBE_RUN),
      findings(task, problems.get(task.id) ?? []),
    ],
    Took: (task) => task.started_at && elapsed(task.started_at, task.ended_at),
  };
  return ui.table(gate.tasks, columns, { key: (task) => task.id, wide: ["Task", "Outcome"] });
}

// A run's outcome is its first problem. A twin's only sums its own up.
function findings(task, lines) {
  const isTwins = ["build", "probe"].includes(task.kind);
  const noun = isTwins && task.verdict === "PASS" ? "note" : "problem";
  const panel = ui.panel(task.id, false, counted(lines.length, noun), ui.bullets(lines));
  return lines.length > (isTwins ? 0 : 1) && panel;
}

function pathOf(task, gate) {
  if (task.kind === "review") return gate.review_id && `reviews/${gate.review_id}`;
  if (task.kind === "build") return null;
  return task.started_at && `${task.kind === "campaign" ? "campaigns" : "runs"}/${task.id}`;
}

function coverage(devices, summary) {
  const columns = {
    Cover: (entry) => ui.badge(entry.status),
    Device: (entry) => [entry.device, " ", ui.muted(entry.action)],
    Evidence: ({ detail, when_only, fields }) => [
      detail,
      when_only && ui.aside("The plan ran, but asserts nothing of this device."),
      fields.length > 0 && ui.aside("Fields that nothing tests:"),
      fields.map((path) => h("div", ui.code(path))),
      fields.length === MAX_FIELDS && ui.aside(`Only the first ${MAX_FIELDS} are kept.`),
    ],
  };
  const uncovered = summary?.uncovered ?? [];
  const advice = "Add a plan that tests the device, or list it under `untested`.";
  return [
    uncovered.length > 0 && ui.notice([`Nothing covers ${firstFew(uncovered)}. `, ui.prose(advice)]),
    devices.length > 0 && ui.card("Devices", ui.table(devices, columns, { wide: ["Device", "Evidence"] })),
  ];
}

// The gate is worth showing even while no reviewer answers.
async function drawingOf({ review_id }) {
  try {
    return review_id && (await changeDrawn((await call("reviews.show", { review_id })).review));
  } catch (error) {
    return ui.notice(["The drawing of the change could not be had: ", ui.prose(error.message)]);
  }
}
