// Where a change comes from: its repository, pull request, branch and commit.

import { h } from "./dom.js";
import { code } from "./parts.js";

const SHORT_COMMIT = 10;
const DEFAULT_TITLE = "labproof";

/** Such as "acme/network#42 · jumbo-frames". `name` stands in for an origin that is not known. */
export function changeTitle(title, origin, name) {
  const place = `${origin?.repository ?? ""}${origin?.pull_request ?? ""}` || name;
  const parts = [place, origin?.branch, title !== DEFAULT_TITLE && title];
  return parts.filter(Boolean).join(" · ") || title;
}

export const commit = (origin) => code(origin?.commit?.slice(0, SHORT_COMMIT));

/** To spread into `facts`. */
export const originFacts = (origin) =>
  origin && {
    Repository: origin.repository,
    "Pull request": pullRequest(origin),
    Branch: origin.branch,
    Commit: commit(origin),
  };

// The requester chose the URL, so any other scheme, such as javascript:, is not followed.
function pullRequest({ pull_request, url }) {
  const isWeb = /^https?:\/\//i.test(url ?? "");
  return pull_request && isWeb
    ? h("a", { href: url, title: url, rel: "noreferrer" }, pull_request)
    : pull_request;
}
