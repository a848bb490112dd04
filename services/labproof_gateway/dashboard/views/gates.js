// Gates: the list, and one gate task by task.

import { call } from "../api.js";
import { h } from "../dom.js";
import { elapsed } from "../format.js";
import * as ui from "../parts.js";
import { listing } from "./listing.js";
import { changeDrawn } from "./reviews.js";

const STOPPED_BY = { superseded: "superseded", cancelled: "cancelled", "dry-run": "dry run" };

const statusOf = (gate) =>
  (gate.verdict && (STOPPED_BY[gate.stop?.cause] ?? gate.verdict)) || gate.phase;

export function gateTable(rows) {
  const columns = {
    Verdict: (gate) => ui.badge(statusOf(gate)),
    Gate: (gate) => [
      ui.rowLink(`gates/${gate.gate_id}`, gate.title),
      ui.aside(gate.reason || gate.note),
    ],
    Change: (gate) => gate.change,
    Asked: (gate) => ui.when(gate.requested_at),
    Took: (gate) => elapsed(gate.requested_at, gate.decided_at),
  };
  const none = "No gate yet. Ask for one with `labproof gate --from origin/main --remote`.";
  return ui.table(rows, columns, { key: (gate) => gate.gate_id, none });
}

export const gates = listing({
  title: "Gates",
  path: "gates",
  callName: "gates.list",
  eventPrefix: "wicked.gate.",
  tableOf: gateTable,
});

export const gate = ({ id, query }) => ({
  concerns: (event) => event.payload.gate_id === id,
  pollMs: 2000,
  async render() {
    const gate = await call("gates.show", { gate_id: id, offset: query.offset });
    const tools = gate.documents && [
      ui.download("Comment", gate.documents.comment, "comment.md"),
      ui.download("Summary", gate.documents.summary, "summary.json"),
      ui.download("JUnit", gate.documents.junit, "junit.xml"),
    ];
    const words = gate.reason || gate.note;
    return [
      ui.heading(gate.title, { status: statusOf(gate), above: ui.link("gates", "Gates"), tools }),
      words && ui.notice(words, ui.toneOf(statusOf(gate)) ?? "none"),
      ui.facts({
        Change: gate.change,
        Asked: ui.when(gate.requested_at),
        Took: elapsed(gate.requested_at, gate.decided_at),
        Id: ui.code(gate.gate_id),
        Events: gate.correlation_id && ui.link("events", "Show", { text: gate.correlation_id }),
      }),
      ui.card("Tasks", taskTable(gate)),
      h("div", { class: "beside" }, await drawingOf(gate), coverage(gate.devices)),
      ui.pager(`gates/${id}`, query, "offset", gate.next, ["First tasks", "More tasks"]),
    ];
  },
});

function taskTable(gate) {
  const name = (task) => {
    const path = pathOf(task, gate);
    return path ? ui.rowLink(path, task.name) : task.name;
  };
  const columns = {
    Result: (task) => ui.badge(task.verdict ?? task.status),
    Kind: (task) => task.kind,
    Task: (task) => [name(task), ui.aside(task.why)],
    Outcome: (task) => task.reason,
    Took: (task) => task.started_at && elapsed(task.started_at, task.ended_at),
  };
  return ui.table(gate.tasks, columns, { key: (task) => task.id });
}

function pathOf(task, gate) {
  if (task.kind === "review") return gate.review_id && `reviews/${gate.review_id}`;
  if (task.kind === "build") return null;
  return task.started_at && `${task.kind === "campaign" ? "campaigns" : "runs"}/${task.id}`;
}

function coverage(devices) {
  const columns = {
    Device: (entry) => [entry.device, ui.aside(entry.action)],
    Evidence: (entry) => [ui.badge(entry.status), ui.aside(entry.detail)],
  };
  return devices.length > 0 && ui.card("Devices", ui.table(devices, columns));
}

// The gate is worth showing even while no reviewer answers.
async function drawingOf({ review_id }) {
  try {
    return review_id && (await changeDrawn((await call("reviews.show", { review_id })).review));
  } catch {
    return null;
  }
}
