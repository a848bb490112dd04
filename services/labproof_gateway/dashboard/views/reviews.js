// Reviews: the list, and the search of it.

import { call } from "../api.js";
import { counted, number } from "../format.js";
import { changeTitle, revision } from "../origin.js";
import * as ui from "../parts.js";
import { newProblems } from "./review.js";

export { changeDrawn, review } from "./review.js";

const VERDICTS = ["passed", "warned", "failed", "broken"];
const NONE_YET = "No review yet. Ask for one with `labproof review --from origin/main --remote`.";
const SEARCH_HINT = { placeholder: "Repository, #42, branch, commit, device", size: 34 };

export function reviewTable(rows, none = NONE_YET) {
  const columns = {
    Verdict: ({ review }) => ui.badge(review.summary.verdict),
    Review: ({ review, origin }) => [
      ui.rowLink(`reviews/${review.review_id}`, changeTitle(review.title, origin)),
      ui.aside(revision(origin)),
    ],
    Changes: ({ review }) => number(review.summary.changes),
    "New problems": ({ review }) => newProblems(review.summary),
    Reviewed: (stored) => ui.when(stored.completed_at),
  };
  return ui.table(rows, columns, { key: ({ review }) => review.review_id, none });
}

export const reviews = ({ query }) => ({
  concerns: (event) => event.event_type === "wicked.review.completed",
  async render() {
    const { search, verdict, after } = query;
    const page = await call("reviews.list", { search, verdict, after });
    const tools = ui.filters(
      "reviews",
      ui.field("Search", "search", search, { ...SEARCH_HINT, maxlength: 256 }),
      ui.choice("Verdict", "verdict", verdict, VERDICTS),
    );
    return [
      ui.heading("Reviews", { tools }),
      page.unsearched > 0 &&
        ui.notice(`Not indexed yet, and so not searched: ${counted(page.unsearched, "review")}.`),
      ui.card("", reviewTable(page.reviews, whyNone(query))),
      ui.pager("reviews", query, "after", page.next),
    ];
  },
});

function whyNone({ search, verdict, after }) {
  if (after) return "There are no older ones.";
  return search || verdict ? "No review matches." : NONE_YET;
}
