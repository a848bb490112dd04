// Campaigns: the list, and one campaign with its coverage curve and findings.

import { call } from "../api.js";
import { readText } from "../blobs.js";
import { coverageCurve } from "../chart.js";
import { h } from "../dom.js";
import { counted, duration, number } from "../format.js";
import * as ui from "../parts.js";
import { listing } from "./listing.js";

function statusOf({ status, progress }) {
  if (status === "running") return status;
  if (progress.findings) return "FAIL";
  return status === "completed" ? "PASS" : status;
}

export function campaignTable(rows) {
  const columns = {
    Verdict: (campaign) => ui.badge(statusOf(campaign)),
    Target: ({ campaign_id, settings, library }) => [
      ui.rowLink(`campaigns/${campaign_id}`, settings.target),
      ui.aside(`${library}, ${counted(settings.nodes, "node")}`),
    ],
    Episodes: ({ progress }) => number(progress.episodes),
    States: ({ progress }) => number(progress.states),
    Findings: ({ progress }) => number(progress.findings),
    Asked: (campaign) => ui.when(campaign.requested_at),
    Took: ({ progress }) => duration(progress.seconds * 1000),
  };
  const none = "No campaign yet. Start one with `labproof fuzz run --target etcd --remote`.";
  return ui.table(rows, columns, { key: (campaign) => campaign.campaign_id, none });
}

export const campaigns = listing({
  title: "Campaigns",
  path: "campaigns",
  callName: "fuzz.list",
  eventPrefix: "wicked.fuzz.",
  tableOf: campaignTable,
});

export const campaign = ({ id, query }) => ({
  concerns: (event) => event.payload.campaign_id === id,
  async render() {
    const campaign = await call("fuzz.show", { campaign_id: id });
    const { settings, progress, curve, findings } = campaign;
    const chosen = findings.find((finding) => finding.id === query.finding) ?? findings[0];
    const above = ui.link("campaigns", "Campaigns");
    return [
      ui.heading(settings.target, { status: statusOf(campaign), above }),
      campaign.reason && ui.notice(campaign.reason),
      ui.facts({
        Library: campaign.library,
        Nodes: settings.nodes,
        Seed: settings.seed,
        Generator: settings.generator,
        Guide: settings.guide,
        Asked: ui.when(campaign.requested_at),
        Id: ui.code(id),
      }),
      ui.tiles({
        Episodes: number(progress.episodes),
        States: number(progress.states),
        Findings: number(progress.findings),
        Took: duration(progress.seconds * 1000),
      }),
      ui.card(
        "Coverage",
        curve.length ? coverageCurve(curve, findings) : ui.empty("No episode yet."),
      ),
      ui.card("Findings", findingTable(id, findings, chosen)),
      chosen && (await findingCard(chosen)),
    ];
  },
});

function findingTable(id, findings, chosen) {
  const name = (finding) => {
    const link = ui.rowLink(`campaigns/${id}`, finding.invariant, { finding: finding.id });
    link.ariaCurrent = finding === chosen ? "true" : null;
    return link;
  };
  const columns = {
    Invariant: (finding) => [name(finding), ui.aside(finding.summary)],
    "First in episode": (finding) => number(finding.episode),
    Seen: (finding) => counted(finding.count, "time"),
    "Shrunk to": (finding) => counted(finding.operations, "operation"),
  };
  return ui.table(findings, columns, {
    key: (finding) => finding.id,
    none: "No invariant was broken.",
  });
}

async function findingCard(finding) {
  const trace = `${finding.id}.json`;
  return ui.card(
    finding.invariant,
    h(
      "p",
      { class: "inset" },
      ui.download("Trace", finding.trace, trace),
      ui.prose(` See it again with \`labproof fuzz replay ${trace}\`.`),
    ),
    ui.drawing(await readText(finding.diagram), `Sequence diagram: ${finding.summary}`),
    ui.panel(
      "account",
      false,
      "What happened, in words",
      ui.output(await readText(finding.account)),
    ),
  );
}
