// Where a change comes from: its repository, pull request, branch and commit.

import { h } from "./dom.js";
import { code } from "./parts.js";

const SHORT_COMMIT = 10;

/** Such as acme/network#42, or "" if the origin is not known. */
export const originName = (origin) => `${origin?.repository ?? ""}${origin?.pull_request ?? ""}`;

/** A heading: where the change comes from, and its title unless that is the default. */
export function changeTitle(title, origin) {
  const place = [originName(origin), !origin?.pull_request && origin?.branch].filter(Boolean);
  return [...place, (title !== "labproof" || !place.length) && title].filter(Boolean).join(" · ");
}

/** The branch and the commit, for a table's cell. */
export const revision = (origin) => origin && [origin.branch, " ", commit(origin)];

/** To spread into `facts`. */
export const originFacts = (origin) =>
  origin && {
    Repository: origin.repository,
    "Pull request": pullRequest(origin),
    Branch: origin.branch,
    Commit: commit(origin),
  };

const commit = (origin) => code(origin.commit?.slice(0, SHORT_COMMIT));

// The requester chose the URL, so any other scheme, such as javascript:, is not followed.
function pullRequest({ pull_request, url }) {
  const isWeb = /^https?:\/\//i.test(url ?? "");
  return pull_request && isWeb
    ? h("a", { href: url, title: url, rel: "noreferrer" }, pull_request)
    : pull_request;
}
