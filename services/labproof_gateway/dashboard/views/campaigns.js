// Campaigns: the list, and one campaign with its coverage curve and findings.

import { action } from "../actions.js";
import { call } from "../api.js";
import { readText } from "../blobs.js";
import { coverageCurve } from "../chart.js";
import { h } from "../dom.js";
import { counted, duration, firstFew, number } from "../format.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";
import { drawing } from "../viewer.js";
import { listing } from "./listing.js";

const NONE_YET = "No campaign yet. Start one with `labproof fuzz run --target etcd --remote`.";

function statusOf({ status, progress }) {
  if (status === "running") return status;
  if (progress.findings) return "FAIL";
  return { completed: "PASS", failed: "INCONCLUSIVE" }[status] ?? status;
}

const findingCount = ({ progress, shrinking = [] }) => [
  number(progress.findings),
  shrinking.length > 0 && ui.aside(`and ${number(shrinking.length)} being shrunk`),
];

function withNoFinding({ status, progress, shrinking = [] }) {
  if (shrinking.length) return "A violation was found, and is reported once it is shrunk.";
  if (progress.unconfirmed) return "No violation came back when it was replayed.";
  if (progress.known) return "No invariant was broken, except by bugs that were given as known.";
  if (!progress.episodes) return "No episode has run.";
  return status === "completed" ? "No invariant was broken." : "No invariant was broken so far.";
}

function cancelling({ campaign_id, status }) {
  const request = {
    tone: "bad",
    question: "Cancel this campaign?",
    details: h("p", "It reports what it has found so far. A gate that waits for it does not pass."),
    perform: () => call("fuzz.cancel", { campaign_id }),
  };
  return status === "running" && action("Cancel campaign", request);
}

export function campaignTable(rows, none = NONE_YET) {
  const columns = {
    Verdict: (campaign) => ui.badge(statusOf(campaign)),
    Target: ({ campaign_id, settings, library }) => [
      ui.rowLink(`campaigns/${campaign_id}`, settings.target),
      ui.aside(`${library}, ${counted(settings.nodes, "node")}`),
    ],
    Episodes: ({ progress }) => number(progress.episodes),
    States: ({ progress }) => number(progress.states),
    Findings: findingCount,
    Asked: (campaign) => ui.when(campaign.requested_at),
    Took: ({ progress }) => duration(progress.seconds * 1000),
  };
  return ui.table(rows, columns, { key: ({ campaign_id }) => campaign_id, none, wide: ["Target"] });
}

export const campaigns = listing({
  noun: "campaign",
  concerns: (event) => event.event_type.startsWith("wicked.fuzz."),
  async find({ after }) {
    const { campaigns, next } = await call("fuzz.list", { after });
    return { rows: campaigns, next };
  },
  tableOf: campaignTable,
});

export const campaign = ({ id, query }) => ({
  concerns: (event) => event.payload.campaign_id === id,
  async render() {
    const campaign = await call("fuzz.show", { campaign_id: id });
    const { settings, progress, curve, findings, shrinking = [] } = campaign;
    const chosen = findings.find((finding) => finding.id === query.finding) ?? findings[0];
    const [above, tools] = [ui.link("campaigns", "Campaigns"), cancelling(campaign)];
    return [
      ui.heading(settings.target, { status: statusOf(campaign), above, tools }),
      campaign.reason && ui.notice(campaign.reason),
      shrinking.length > 0 && ui.notice(`Shrinking ${firstFew(shrinking)}.`, "bad"),
      ui.facts({
        Library: campaign.library,
        Nodes: settings.nodes,
        Seed: settings.seed,
        Generator: settings.generator,
        Guide: settings.guide,
        Without: settings.without?.join(", "),
        Pinned: Object.entries(settings.options ?? {})
          .map((option) => option.join("="))
          .join(", "),
        Asked: ui.when(campaign.requested_at),
        "Asked by": campaign.requested_by,
        "Cancelled by": campaign.cancelled_by,
        Id: ui.code(id),
      }),
      ui.tiles({
        Episodes: number(progress.episodes),
        States: number(progress.states),
        Findings: findingCount(campaign),
        "Episodes with a known bug": progress.known > 0 && number(progress.known),
        "Unconfirmed alarms": progress.unconfirmed > 0 && number(progress.unconfirmed),
        Took: duration(progress.seconds * 1000),
      }),
      ui.card(
        "Coverage",
        curve.length ? coverageCurve(curve, findings) : ui.empty("No episode yet."),
      ),
      ui.card("Findings", findingTable(campaign, chosen)),
      chosen && (await findingCard(chosen)),
    ];
  },
});

function findingTable(campaign, chosen) {
  const { campaign_id: id, findings } = campaign;
  const name = (finding) => {
    const link = ui.rowLink(`campaigns/${id}`, finding.invariant, { finding: finding.id });
    link.ariaCurrent = finding === chosen ? "true" : null;
    return link;
  };
  const columns = {
    Invariant: (finding) => [name(finding), ui.aside(finding.summary)],
    "First in episode": (finding) => number(finding.episode),
    Seen: (finding) => counted(finding.count, "time"),
    Length: (finding) => [
      counted(finding.operations, "operation"),
      finding.shrunk === false && ui.aside("not fully shrunk"),
    ],
  };
  return ui.table(findings, columns, {
    key: (finding) => finding.id,
    none: withNoFinding(campaign),
    wide: ["Invariant"],
  });
}

async function findingCard(finding) {
  const [trace, alt] = [`${finding.id}.json`, `Sequence diagram: ${finding.summary}`];
  return ui.card(
    finding.invariant,
    h(
      "p",
      { class: "inset" },
      ui.download("Trace", finding.trace, trace),
      ui.prose(` See it again with \`labproof fuzz replay ${trace}\`.`),
    ),
    drawing(finding.diagram, await readText(finding.diagram), alt, `${finding.id}.svg`),
    ui.panel(
      "account",
      false,
      "What happened, in words",
      logViewer(finding.account, {
        name: `${finding.id}.md`,
        text: await readText(finding.account),
      }),
    ),
  );
}
