// The list of a section, the newest first: its search, one page of it, and the links to others.

import * as ui from "../parts.js";

// A search may read thousands of records, and a busy lab sends many events.
const SEARCH_REST_MS = 2000;

export const VERDICTS = ["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE"];

/**
 * The view of `#/gates`, if the noun is "gate".
 *   cursor:              the query's name for the page; all else in the query is a filter
 *   fields(query):       the inputs of the search
 *   find(query):         {rows, next}, and any `status` and `notices` to show above them
 *   tableOf(rows, none): says by itself how to make the first row, unless it is given `none`
 */
export function listing({ noun, cursor = "after", concerns, fields, find, tableOf }) {
  const path = `${noun}s`;
  const title = `${path[0].toUpperCase()}${path.slice(1)}`;
  return ({ query }) => {
    const isFiltered = Object.entries(query).some(([name, value]) => value && name !== cursor);
    function whyNone(next) {
      if (next) return `None of the ${path} searched so far matches. Older ones may.`;
      if (query[cursor]) return `No older ${noun} matches.`;
      return isFiltered ? `No ${noun} matches.` : undefined;
    }
    return {
      concerns,
      restMs: isFiltered ? SEARCH_REST_MS : undefined,
      async render() {
        const { rows, next, status, notices } = await find(query);
        return [
          ui.heading(title, { status, tools: fields && ui.filters(path, fields(query)) }),
          notices,
          ui.card("", tableOf(rows, whyNone(next))),
          ui.cursorPager(path, query, cursor, next),
        ];
      },
    };
  };
}

/** Gates and reviews are searched by the same words. */
export const changeSearch = ({ search, verdict }, verdicts) => [
  ui.field("Search", "search", search, {
    placeholder: "#42, branch, commit, device…",
    title: "Parts of the repository, pull request, branch, commit, title or a device's name",
    size: 28,
    maxlength: 256,
  }),
  ui.choice("Verdict", "verdict", verdict, verdicts),
];
