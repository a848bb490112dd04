// One gate: all that its comment says, task by task.

import { action } from "../actions.js";
import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { counted, elapsed, firstFew, number } from "../format.js";
import { originFacts } from "../origin.js";
import * as ui from "../parts.js";
import { stacking, statusOf, titleOf } from "./gates.js";
import { changeDrawn } from "./reviews.js";

const MAX_FIELDS = 20;
const JUDGED_BY = {
  head: "It is judged by the weakened settings.",
  base: "It is judged by the base's settings. Later changes get the weakened ones.",
};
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
        Id: ui.code(gate.gate_id),
        Events: gate.correlation_id && ui.link("events", "Show", { text: gate.correlation_id }),
      }),
      caveats({ ...gate, ...summary }),
      decisions(summary),
      ui.card("Tasks", taskTable(gate, summary)),
      coverage(gate.devices, summary),
      ui.pager(`gates/${id}`, query, "offset", gate.next, ["First rows", "More tasks and devices"]),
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
    return ui.notice(ui.link("plans", "Read and approve its plans", { gate: gate.gate_id }));
  }
  const waiting = (summary?.plans ?? gate.tasks).filter((task) => task.verdict === "PARTIAL");
  return waiting.map((task) =>
    ui.notice([ui.link(`runs/${task.id}`, task.name), " waits for a person's decision."]),
  );
}

function bullets(lines, leftOut) {
  const more = leftOut > 0 && h("li", `and ${number(leftOut)} more, which are left out`);
  return h("ul", { class: "gate-remarks" }, lines.map((line) => h("li", line)), more);
}

function caveats({ weakened, more_weakened, unread, more_unread, policy }) {
  const how = [ui.empty(JUDGED_BY[policy]), bullets(weakened, more_weakened)];
  return [
    weakened.length > 0 && ui.card("This change weakens its own gate", how),
    unread.length > 0 && ui.card("Not all of the change was read", bullets(unread, more_unread)),
  ];
}

function decisions(summary) {
  const rows = (summary?.plans ?? []).flatMap((task) =>
    (task.decisions ?? []).map((decision) => ({ task, ...decision })),
  );
  const columns = {
    Decision: (row) => [row.accepted ? "Accepted" : "Rejected", ui.aside(ui.when(row.decided_at))],
    By: (row) => row.by,
    On: (row) => [ui.link(`runs/${row.task.id}`, row.task.name), ui.aside(row.assertion)],
    Note: (row) => row.note,
  };
  return rows.length > 0 && ui.card("Decided by people", stacking(ui.table(rows, columns)));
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
    Kind: (task) => task.kind,
    Task: (task) => [name(task), ui.aside(task.why)],
    Outcome: (task) => [
      task.reason,
      isReleased && task.reason.endsWith("carried out") && ui.aside(JUDGED_TWICE),
      findings(task, problems.get(task.id) ?? []),
    ],
    Took: (task) => task.started_at && elapsed(task.started_at, task.ended_at),
  };
  return stacking(ui.table(gate.tasks, columns, { key: (task) => task.id }), "gate-tasks");
}

// A run's outcome is its first problem. A twin's only sums its own up.
function findings(task, lines) {
  const isTwins = ["build", "probe"].includes(task.kind);
  const noun = isTwins && task.verdict === "PASS" ? "note" : "problem";
  const panel = ui.panel(task.id, false, counted(lines.length, noun), bullets(lines));
  return lines.length > (isTwins ? 0 : 1) && h("div", { class: "task-problems" }, panel);
}

function pathOf(task, gate) {
  if (task.kind === "review") return gate.review_id && `reviews/${gate.review_id}`;
  if (task.kind === "build") return null;
  return task.started_at && `${task.kind === "campaign" ? "campaigns" : "runs"}/${task.id}`;
}

function coverage(devices, summary) {
  const columns = {
    Device: (entry) => [entry.device, ui.aside(entry.action)],
    Evidence: (entry) => [
      ui.badge(entry.status),
      ui.aside(entry.detail),
      entry.when_only && ui.aside("The plan ran, but asserts nothing of this device."),
    ],
    "Fields that nothing tests": (entry) => [
      entry.fields.map((path) => h("div", ui.code(path))),
      entry.fields.length === MAX_FIELDS && ui.aside(`Only the first ${MAX_FIELDS} are kept.`),
    ],
  };
  const uncovered = summary?.uncovered ?? [];
  const advice = "Add a plan that tests the device, or list it under `untested`.";
  return [
    uncovered.length > 0 && ui.notice([`Nothing covers ${firstFew(uncovered)}. `, ui.prose(advice)]),
    devices.length > 0 && ui.card("Devices", stacking(ui.table(devices, columns))),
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
