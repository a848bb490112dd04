// Reviews: the list, and the search of it.

import { call } from "../api.js";
import { counted, number } from "../format.js";
import { changeTitle, commit } from "../origin.js";
import * as ui from "../parts.js";
import { changeSearch, listing } from "./listing.js";
import { newProblems } from "./review.js";

const VERDICTS = ["passed", "warned", "failed", "broken"];
const NONE_YET = "No review yet. Ask for one with `labproof review --from origin/main --remote`.";

export function reviewTable(rows, none = NONE_YET) {
  const columns = {
    Verdict: ({ review }) => ui.badge(review.summary.verdict),
    Review: ({ review, origin }) =>
      ui.rowLink(`reviews/${review.review_id}`, changeTitle(review.title, origin)),
    Commit: ({ origin }) => commit(origin),
    Changes: ({ review }) => number(review.summary.changes),
    "New problems": ({ review }) => newProblems(review.summary),
    Reviewed: (stored) => ui.when(stored.completed_at),
  };
  return ui.table(rows, columns, { key: ({ review }) => review.review_id, none, wide: ["Review"] });
}

export const reviews = listing({
  noun: "review",
  concerns: (event) => event.event_type === "wicked.review.completed",
  fields: (query) => changeSearch(query, VERDICTS),
  async find({ search, verdict, after }) {
    const { reviews, next, unsearched } = await call("reviews.list", { search, verdict, after });
    const notices =
      unsearched > 0 &&
      ui.notice(`Not indexed yet, and so not searched: ${counted(unsearched, "review")}.`);
    return { rows: reviews, next, notices };
  },
  tableOf: reviewTable,
});
