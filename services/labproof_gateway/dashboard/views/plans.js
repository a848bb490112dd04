// The plans that pipelines were refused and those that they may run, and one plan to read.

import { action } from "../actions.js";
import { call } from "../api.js";
import { readJson } from "../blobs.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import * as ui from "../parts.js";
import { planText } from "./plan-text.js";

const concerns = ({ event_type }) =>
  event_type === "wicked.request.rejected" || event_type === "wicked.gate.decided";

export const plans = ({ query }) => ({
  concerns,
  async render() {
    const [{ refusals, total }, approved] = await Promise.all([
      call("runs.refusals", { gate_id: query.gate }),
      approvals(),
    ]);
    const rest = total - refusals.length;
    const gate = query.gate && ui.link(`gates/${query.gate}`, "one gate");
    return [
      ui.heading("Plans"),
      ui.card(
        "Waiting for approval",
        gate && h("p", { class: "inset" }, "Only those of ", gate, ". ", ui.link("plans", "All")),
        refusalTable(refusals),
        rest > 0 && ui.empty(`${number(rest)} older ones are not shown.`),
      ),
      ui.card("Approved", approvalTable(approved)),
    ];
  },
});

export const plan = ({ id }) => ({
  concerns,
  async render() {
    const [{ name }, { refusals }, approved] = await Promise.all([
      readJson(id),
      call("runs.refusals", { plan: id }),
      approvals(),
    ]);
    const [refusal] = refusals;
    const approval = approved.find((each) => each.plan === id);
    return [
      ui.heading(name, {
        status: approval ? "approved" : "not approved",
        above: ui.link("plans", "Plans"),
        tools: [!approval && approve(id, name), ui.download("Plan", id, "plan.json")],
      }),
      ui.facts({
        Approved: approval && ui.when(approval.approved_at),
        "Approved by": approval?.approved_by,
        Refused: refusal && ui.when(refusal.refused_at),
        "Asked by": refusal && asker(refusal),
        File: ui.code(refusal?.source),
        Runs: ui.link("history", "History", { plan: name }),
        Digest: ui.code(id),
      }),
      await planText(id),
    ];
  },
});

async function approvals() {
  const found = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await call("runs.approvals", { cursor });
    found.push(...page.approvals);
    cursor = page.next;
  }
  return found.sort((a, b) => b.approved_at.localeCompare(a.approved_at));
}

const approve = (plan, name) =>
  action("Approve", {
    question: `Approve ${name}?`,
    details: async () => [
      h("p", "Every pipeline may then run this very plan, with these files, as often as it likes."),
      await planText(plan),
    ],
    perform: () => call("runs.approve", { plan }),
  });

const asker = ({ gate_id, requested_by }) =>
  gate_id ? ui.link(`gates/${gate_id}`, "a gate") : (requested_by ?? "a pipeline");

const digest = ({ plan }) => h("code", { class: "short-id" }, plan);

function refusalTable(rows) {
  const columns = {
    Plan: (row) => [
      ui.link(`plans/${row.plan}`, row.scenario),
      ui.aside({ class: "source" }, row.source),
      digest(row),
    ],
    Refused: (row) => [ui.when(row.refused_at), ui.aside("to ", asker(row))],
    "": (row) => approve(row.plan, row.scenario),
  };
  const none = "No plan that was refused in the last week waits for approval.";
  return ui.table(rows, columns, { key: (row) => row.plan, none, wide: ["Plan"] });
}

function approvalTable(rows) {
  const columns = {
    Plan: (row) => ui.rowLink(`plans/${row.plan}`, row.scenario),
    Digest: digest,
    Approved: (row) => ui.when(row.approved_at),
    By: (row) => row.approved_by ?? ui.muted("not recorded"),
  };
  const none = "No plan is approved.";
  return ui.table(rows, columns, { key: (row) => row.plan, none, wide: ["Plan"] });
}
