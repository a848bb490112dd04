// One review: what it could not judge, its findings, the change drawn, and the change in full.

import { call } from "../api.js";
import { readJson, readText } from "../blobs.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { changeTitle, originFacts } from "../origin.js";
import * as ui from "../parts.js";
import { inPortions } from "../portions.js";
import { changeTable } from "./review-changes.js";
import { deviceNames } from "./review-devices.js";
import { ChangeDrawing } from "./review-drawing.js";
import { findingTable } from "./review-findings.js";
import { weakening } from "./weakening.js";

const DETAILS_VERSION = 1;
const OPEN_PATHS = 2;
const FIRST_LINES = 10;

export function newProblems(summary) {
  const severities = ["error", "warning", "info"].filter((severity) => summary.new[severity]);
  return (
    severities.map((severity) => counted(summary.new[severity], severity)).join(", ") || "none"
  );
}

// A review never changes, so a live page asks for its details once.
let last = {};

async function detailsOf({ review_id }) {
  if (last.review_id === review_id) return last.details;
  const details = await readJson((await call("reviews.details", { review_id })).digest);
  if (details.version > DETAILS_VERSION) {
    throw new Error("a newer labproof made this review; upgrade the gateway");
  }
  last = { review_id, details };
  return details;
}

export const review = ({ id }) => ({
  async render() {
    const stored = await call("reviews.show", { review_id: id });
    const { review, origin } = stored;
    const details = await detailsOf(review);
    const tools = [
      ui.download("Comment", review.comment, "comment.md"),
      ui.download("SARIF", review.sarif, "review.sarif"),
      ui.download("Changeset", review.plan, "plan.json"),
    ];
    return [
      ui.heading(changeTitle(review.title, origin), {
        status: review.summary.verdict,
        above: ui.link("reviews", "Reviews"),
        tools,
      }),
      details.notes.map((note) => ui.notice(note, review.summary.broken ? "bad" : "warn")),
      facts(stored, details),
      weakening("checks", details),
      ui.card("New problems", findingTable(details.findings, OPEN_PATHS)),
      await changeDrawn(review),
      cutOff(details.cut_off),
      unevaluated(details.unevaluated),
      review.plan && ui.card("Changes", changeTable(details.changes)),
    ];
  },
});

export async function changeDrawn(review) {
  const [title, details] = ["The change, drawn", await detailsOf(review)];
  const source = details.drawing && (await readText(details.drawing.digest));
  return source && ui.card(title, new ChangeDrawing(details, source, title).element);
}

function facts({ review: { summary, review_id }, origin, gate_id, completed_at }, details) {
  return ui.facts({
    ...originFacts(origin),
    Gate: gate_id && ui.link(`gates/${gate_id}`, gate_id),
    Compared: details.base && `${details.base} → ${details.head}`,
    Inventory: details.folder,
    Changes: number(summary.changes),
    "New problems": newProblems(summary),
    Fixed: number(summary.fixed),
    "Already there": number(summary.carried),
    Reviewed: ui.when(completed_at),
    Id: ui.code(review_id),
  });
}

const cutOff = (names) =>
  names.length > 0 &&
  ui.card(
    `${counted(names.length, "device")} cut off`,
    h("div", { class: "inset" }, deviceNames(names)),
  );

function unevaluated(rows) {
  const columns = { Suite: (row) => row[0], Assertion: (row) => row[1], Why: (row) => row[2] };
  const table = (some) => ui.table(some, columns, { wide: ["Assertion"] });
  return (
    rows.length > 0 &&
    ui.card(
      `${counted(rows.length, "assertion")} not evaluated`,
      inPortions(rows, FIRST_LINES, table),
    )
  );
}
