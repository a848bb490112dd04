// Reviews: the list, and one review with its findings and the change drawn.

import { call } from "../api.js";
import { readJson, readText } from "../blobs.js";
import { h } from "../dom.js";
import { counted, number, shorten } from "../format.js";
import * as ui from "../parts.js";
import { listing } from "./listing.js";

const MAX_ROWS = 200;
const MAX_FIELDS = 20;
const VALUE_WIDTH = 160;
const LEVELS = ["error", "warning", "note"];

function newProblems(summary) {
  const severities = ["error", "warning", "info"].filter((severity) => summary.new[severity]);
  return (
    severities.map((severity) => counted(summary.new[severity], severity)).join(", ") || "none"
  );
}

export function reviewTable(rows) {
  const columns = {
    Verdict: ({ review }) => ui.badge(review.summary.verdict),
    Review: ({ review }) => ui.rowLink(`reviews/${review.review_id}`, review.title),
    Changes: ({ review }) => number(review.summary.changes),
    "New problems": ({ review }) => newProblems(review.summary),
    Reviewed: (stored) => ui.when(stored.completed_at),
  };
  const none = "No review yet. Ask for one with `labproof review --from origin/main --remote`.";
  return ui.table(rows, columns, { key: ({ review }) => review.review_id, none });
}

export const reviews = listing({
  title: "Reviews",
  path: "reviews",
  callName: "reviews.list",
  eventPrefix: "wicked.review.completed",
  tableOf: reviewTable,
});

export const review = ({ id }) => ({
  async render() {
    const { review, completed_at } = await call("reviews.show", { review_id: id });
    const { summary } = review;
    const tools = [
      ui.download("Comment", review.comment, "comment.md"),
      ui.download("SARIF", review.sarif, "review.sarif"),
      ui.download("Changeset", review.plan, "plan.json"),
    ];
    return [
      ui.heading(review.title, {
        status: summary.verdict,
        above: ui.link("reviews", "Reviews"),
        tools,
      }),
      summary.broken &&
        ui.notice("The inventory does not load, so there is no change to show.", "bad"),
      ui.facts({
        Changes: number(summary.changes),
        "New problems": newProblems(summary),
        Fixed: number(summary.fixed),
        "Already there": number(summary.carried),
        Reviewed: ui.when(completed_at),
        Id: ui.code(review.review_id),
      }),
      ui.card("New problems", findingTable(await readJson(review.new_findings))),
      await changeDrawn(review),
      review.plan && ui.card("Changes", changeTable(await readJson(review.plan))),
    ];
  },
});

export async function changeDrawn(review) {
  const title = "The change, drawn";
  return review.drawing && ui.card(title, ui.drawing(await readText(review.drawing), title));
}

function firstRows(rows, columns, none) {
  const rest = rows.length - MAX_ROWS;
  return [
    ui.table(rows.slice(0, MAX_ROWS), columns, { none }),
    rest > 0 && ui.empty(`${number(rest)} more are in the download.`),
  ];
}

function findingTable(sarif) {
  const columns = {
    Severity: (result) => ui.badge(result.level === "note" ? "info" : result.level),
    Rule: (result) => h("span", { class: "whole" }, result.ruleId),
    What: (result) => [result.message.text, ui.aside(placeOf(result))],
  };
  const worstFirst = sarif.runs[0].results.toSorted(
    (a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level),
  );
  return firstRows(worstFirst, columns, "The change brings none.");
}

function placeOf(result) {
  const place = result.locations?.[0].physicalLocation;
  return place && [place.artifactLocation.uri, place.region?.startLine].filter(Boolean).join(":");
}

function changeTable(plan) {
  const columns = {
    Action: (change) => ui.badge(change.action),
    Element: (change) => [
      change.address,
      change.newAddress && ` → ${change.newAddress}`,
      ui.aside(change.kind),
    ],
    Fields: ({ fields = [] }) => [
      fields.slice(0, MAX_FIELDS).map(fieldChange),
      fields.length > MAX_FIELDS && ui.aside(`and ${number(fields.length - MAX_FIELDS)} more`),
    ],
  };
  return firstRows(plan.changes, columns, "Both sides describe the same network.");
}

function fieldChange(field) {
  const side = (tag, name) =>
    name in field && [" ", h(tag, shorten(JSON.stringify(field[name]), VALUE_WIDTH))];
  return h("div", h("code", field.path, side("del", "before"), side("ins", "after")));
}
