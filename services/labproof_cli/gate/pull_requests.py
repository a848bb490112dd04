"""The pull request that a pipeline is running for, as its environment tells."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from labproof.errors import InputError
from labproof.formats.text import read_bytes

Environment = Mapping[str, str]


@dataclass(frozen=True)
class PullRequest:
    forge: str
    name: str
    """Such as acme/network#42."""
    api: str
    comments: str
    """Where its comments are listed and added, under `api`."""
    comment: str
    """Where one is edited, before its id."""
    edit_method: str
    headers: Mapping[str, str]
    token_variable: str
    permission: str
    """What the token needs in order to comment."""


def of_github(environment: Environment) -> PullRequest | None:
    repository = environment.get("GITHUB_REPOSITORY")
    if not repository or not (number := _github_number(environment)):
        return None
    issues = f"repos/{quote(repository)}/issues"
    return PullRequest(
        forge="GitHub",
        name=f"{repository}#{number}",
        api=environment.get("GITHUB_API_URL") or "https://api.github.com",
        comments=f"{issues}/{number}/comments",
        comment=f"{issues}/comments",
        edit_method="PATCH",
        headers={
            "Authorization": f"Bearer {environment.get('GITHUB_TOKEN', '').strip()}",
            "Accept": "application/vnd.github+json",
        },
        token_variable="GITHUB_TOKEN",
        permission="`pull-requests: write`, which a fork's pull request is not given",
    )


def of_gitlab(environment: Environment) -> PullRequest | None:
    # In a fork's pipeline, CI_PROJECT_ID is the fork and the merge request is in its parent.
    project = environment.get("CI_MERGE_REQUEST_PROJECT_ID") or environment.get("CI_PROJECT_ID")
    number, api = environment.get("CI_MERGE_REQUEST_IID"), environment.get("CI_API_V4_URL")
    if not (project and number and api):
        return None
    notes = f"projects/{quote(project, safe='')}/merge_requests/{quote(number, safe='')}/notes"
    return PullRequest(
        forge="GitLab",
        name=f"{environment.get('CI_MERGE_REQUEST_PROJECT_PATH') or project}!{number}",
        api=api,
        comments=notes,
        comment=notes,
        edit_method="PUT",
        headers={"PRIVATE-TOKEN": environment.get("GITLAB_TOKEN", "").strip()},
        token_variable="GITLAB_TOKEN",
        permission="the `api` scope and at least the Reporter role",
    )


_FORGES = {
    "github": (of_github, "GITHUB_REPOSITORY, and GITHUB_EVENT_PATH or GITHUB_REF"),
    "gitlab": (of_gitlab, "CI_API_V4_URL, CI_PROJECT_ID and CI_MERGE_REQUEST_IID"),
}


def current(environment: Environment) -> PullRequest | None:
    return of_github(environment) or of_gitlab(environment)


def to_comment_on(forge: str, environment: Environment) -> PullRequest:
    find, variables = _FORGES[forge]
    if (found := find(environment)) is None:
        raise InputError(
            f"--comment {forge} finds no pull request in {variables}; "
            "use it only in a pull request's pipeline"
        )
    token = environment.get(found.token_variable, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"--comment {forge} needs a token in {found.token_variable}")
    return found


def _github_number(environment: Environment) -> int | None:
    if path := environment.get("GITHUB_EVENT_PATH"):
        try:
            return int(json.loads(read_bytes(Path(path)))["pull_request"]["number"])
        except (InputError, ValueError, LookupError, TypeError):
            pass  # Another kind of event, or a container that does not have the file.
    match = re.fullmatch(r"refs/pull/([0-9]+)/\w+", environment.get("GITHUB_REF", ""))
    return int(match[1]) if match else None
