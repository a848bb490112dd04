// A paged list of gates, reviews or campaigns, the newest first.

import { call } from "../api.js";
import { card, heading, pager } from "../parts.js";

/** `path` is the section's address, and the field of the answer that holds the rows. */
export const listing =
  ({ title, path, callName, eventPrefix, tableOf }) =>
  ({ query }) => ({
    concerns: (event) => event.event_type.startsWith(eventPrefix),
    async render() {
      const page = await call(callName, { after: query.after });
      return [
        heading(title),
        card("", tableOf(page[path])),
        pager(path, query, "after", page.next),
      ];
    },
  });
