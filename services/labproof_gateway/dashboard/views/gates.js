// The list of gates, with its search.

import { call } from "../api.js";
import { counted, elapsed } from "../format.js";
import { changeTitle, commit } from "../origin.js";
import * as ui from "../parts.js";
import { changeSearch, listing, VERDICTS } from "./listing.js";

const NONE_YET = "No gate yet. Ask for one with `labproof gate --from origin/main --remote`.";
const STOPPED_BY = { superseded: "superseded", cancelled: "cancelled", "dry-run": "dry run" };
const PAGE = 50;
const MAX_CALLS = 10;

/** A stop explains an INCONCLUSIVE, but must not hide a failure. */
export const statusOf = (gate) =>
  (gate.verdict === "INCONCLUSIVE" && STOPPED_BY[gate.stop?.cause]) || gate.verdict || gate.phase;

export const titleOf = (gate) => changeTitle(gate.title, gate.origin, gate.change);

export function gateTable(rows, none = NONE_YET) {
  const columns = {
    Verdict: (gate) => ui.badge(statusOf(gate)),
    Gate: (gate) => [
      ui.rowLink(`gates/${gate.gate_id}`, titleOf(gate)),
      ui.aside(gate.reason || gate.note),
      gate.newer && ui.aside("Its pull request has a newer gate."),
    ],
    Commit: (gate) => commit(gate.origin),
    Asked: (gate) => [ui.when(gate.requested_at), ui.aside(gate.requested_by)],
    Took: (gate) => elapsed(gate.requested_at, gate.decided_at),
  };
  return ui.table(rows, columns, { key: (gate) => gate.gate_id, none, wide: ["Gate"] });
}

export const gates = listing({
  noun: "gate",
  concerns: (event) => event.event_type.startsWith("wicked.gate."),
  fields: (query) => changeSearch(query, [...VERDICTS, "undecided"]),
  find,
  tableOf: gateTable,
});

// One call reads only so many gates, so a page may take several.
async function find({ after, search, verdict }) {
  const rows = [];
  let [next, searched] = [after, 0];
  for (let calls = 0; calls < MAX_CALLS; calls++) {
    const limit = PAGE - rows.length;
    const page = await call("gates.list", { search, verdict, after: next, limit });
    rows.push(...page.gates);
    [next, searched] = [page.next, searched + page.searched];
    if (!next || rows.length === PAGE) return { rows, next };
  }
  const words = `Only ${counted(searched, "gate")} were searched. Older ones may match too.`;
  return { rows, next, notices: ui.notice(words, "none") };
}
