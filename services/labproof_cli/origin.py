"""Where the change under review comes from, as the pipeline or git tells."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from labproof.events.origin import MAX_NAME, MAX_URL, Origin
from labproof.formats.plaintext import one_line, shorten
from labproof_cli import pull_requests
from labproof_cli.git import RefError, Repository

_Fields = dict[str, str | None]
# Only a plain path is kept, because any other part of a remote's URL may hold a credential.
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/@]*@)?[^/@]+/|(?:[^/@]+@)?[^/:@]+:(?!/))(?P<path>[\w.~/-]+?)(?:\.git)?/?"
)
_USER_INFO = re.compile(r"(?<=://).*@")


def origin_of(path: Path, environment: Mapping[str, str], head: str = "HEAD") -> Origin | None:
    """`path` is in the checkout, and `head` is the revision under review. None if nothing tells."""
    fields = _of_git(path, head)
    told = _of_github(environment) or _of_gitlab(environment)
    if head != "HEAD":  # The pipeline speaks of its own commit.
        told = {"repository": told.get("repository")}
    fields |= {name: value for name, value in told.items() if value}
    url = _USER_INFO.sub("", one_line(fields.pop("url", None) or ""))
    names = {name: shorten(one_line(value), MAX_NAME) for name, value in fields.items() if value}
    return Origin(**names, url=url if 0 < len(url) <= MAX_URL else None) if names else None


def _of_github(environment: Mapping[str, str]) -> _Fields:
    if not (repository := environment.get("GITHUB_REPOSITORY")):
        return {}
    if not (number := pull_requests.github_number(environment)):
        return {"repository": repository, "branch": environment.get("GITHUB_REF_NAME")}
    server = environment.get("GITHUB_SERVER_URL")
    return {
        "repository": repository,
        "pull_request": f"#{number}",
        "url": server and f"{server}/{repository}/pull/{number}",
        "branch": environment.get("GITHUB_HEAD_REF"),
        "commit": pull_requests.github_head(environment),
    }


def _of_gitlab(environment: Mapping[str, str]) -> _Fields:
    fields: _Fields = {
        "repository": environment.get("CI_PROJECT_PATH"),
        "branch": environment.get("CI_COMMIT_REF_NAME"),
    }
    if request := pull_requests.of_gitlab(environment):
        repository, _, number = request.name.rpartition("!")
        server = environment.get("CI_SERVER_URL")
        fields |= {
            "repository": repository,
            "pull_request": f"!{number}",
            "url": server and f"{server}/{repository}/-/merge_requests/{number}",
            "commit": request.head,
        }
    return fields


def _of_git(path: Path, head: str) -> _Fields:
    repository, _ = Repository.around(path)
    if repository.root is None:
        return {}
    remote = _REMOTE.fullmatch(repository.remote_url())
    fields: _Fields = {"repository": remote["path"] if remote else repository.root.name}
    with suppress(RefError):  # There is no commit yet.
        fields |= {"commit": repository.commit(head), "branch": repository.branch(head)}
    return fields
