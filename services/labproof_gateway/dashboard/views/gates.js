// The list of gates, with its search.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, elapsed } from "../format.js";
import { changeTitle, revision } from "../origin.js";
import * as ui from "../parts.js";

const VERDICTS = ["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE", "undecided"];
const STOPPED_BY = { superseded: "superseded", cancelled: "cancelled", "dry-run": "dry run" };
const SEARCH_HINT = {
  placeholder: "#42, branch, device…",
  title: "Parts of the repository, pull request, branch, commit, title, requester or a device",
};
const PAGE = 50;
const MAX_CALLS = 10;

/** A stop explains an INCONCLUSIVE, but must not hide a failure. */
export const statusOf = (gate) =>
  (gate.verdict === "INCONCLUSIVE" && STOPPED_BY[gate.stop?.cause]) || gate.verdict || gate.phase;

export const titleOf = (gate) => changeTitle(gate.title, gate.origin);

/** On a phone, the cells of a row go under each other. */
export const stacking = (table, name = "") => h("div", { class: `stacking ${name}` }, table);

export function gateTable(rows, none) {
  const columns = {
    Verdict: (gate) => ui.badge(statusOf(gate)),
    Gate: (gate) => [
      ui.rowLink(`gates/${gate.gate_id}`, titleOf(gate)),
      ui.aside(gate.reason || gate.note),
      gate.newer && ui.aside("Its pull request has a newer gate."),
    ],
    Change: (gate) => revision(gate.origin) ?? gate.change,
    Asked: (gate) => [ui.when(gate.requested_at), ui.aside(gate.requested_by)],
    Took: (gate) => elapsed(gate.requested_at, gate.decided_at),
  };
  none ??= "No gate yet. Ask for one with `labproof gate --from origin/main --remote`.";
  return stacking(ui.table(rows, columns, { key: (gate) => gate.gate_id, none }), "gate-list");
}

export const gates = ({ query }) => {
  const { after, search, verdict } = query;
  const isFiltered = Boolean(search || verdict);
  return {
    concerns: (event) => event.event_type.startsWith("wicked.gate."),
    // A search may read thousands of gates, and a busy gate sends many events.
    restMs: isFiltered ? 2000 : undefined,
    async render() {
      const page = await find({ after, search, verdict });
      const isPart = isFiltered && page.next;
      const none = isPart || after ? "None of these gates matches." : "No gate matches.";
      const part = `Only ${counted(page.searched, "gate")} were searched. Older ones may match too.`;
      const tools = ui.filters(
        "gates",
        ui.field("Search", "search", search, { ...SEARCH_HINT, maxlength: 256 }),
        ui.choice("Verdict", "verdict", verdict, VERDICTS),
      );
      return [
        ui.heading("Gates", { tools }),
        ui.card("", gateTable(page.gates, isFiltered ? none : undefined)),
        isPart && ui.notice(part, "none"),
        ui.pager("gates", query, "after", page.next),
      ];
    },
  };
};

// One call reads only so many gates, so a page may take several.
async function find(question) {
  const found = { gates: [], searched: 0, next: question.after };
  for (let calls = 0; calls < MAX_CALLS; calls++) {
    const limit = PAGE - found.gates.length;
    const page = await call("gates.list", { ...question, after: found.next, limit });
    found.gates.push(...page.gates);
    found.searched += page.searched;
    found.next = page.next;
    if (!page.next || found.gates.length === PAGE) break;
  }
  return found;
}
