"""The pull request that a pipeline is running for, as its environment tells."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from labproof.errors import InputError
from labproof.formats.text import read_bytes
from labproof_cli.git import Repository, is_commit_id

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
    itself: str
    """Where it is described, under `api`."""
    head: str | None
    """The pushed commit that the pipeline runs for."""


def of_github(environment: Environment) -> PullRequest | None:
    repository = environment.get("GITHUB_REPOSITORY")
    if not repository or not (number := github_number(environment)):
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
        itself=f"repos/{quote(repository)}/pulls/{number}",
        head=github_head(environment),
    )


def of_gitlab(environment: Environment) -> PullRequest | None:
    # In a fork's pipeline, CI_PROJECT_ID is the fork and the merge request is in its parent.
    project = environment.get("CI_MERGE_REQUEST_PROJECT_ID") or environment.get("CI_PROJECT_ID")
    number, api = environment.get("CI_MERGE_REQUEST_IID"), environment.get("CI_API_V4_URL")
    path = environment.get("CI_MERGE_REQUEST_PROJECT_PATH")
    if not number:  # A branch pipeline only lists the merge requests of its branch.
        path, _, number = environment.get("CI_OPEN_MERGE_REQUESTS", "").split(",")[0].partition("!")
        project = path
    if not (project and number and api):
        return None
    itself = f"projects/{quote(project, safe='')}/merge_requests/{quote(number, safe='')}"
    notes = f"{itself}/notes"
    return PullRequest(
        forge="GitLab",
        name=f"{path or project}!{number}",
        api=api,
        comments=notes,
        comment=notes,
        edit_method="PUT",
        headers={"PRIVATE-TOKEN": environment.get("GITLAB_TOKEN", "").strip()},
        token_variable="GITLAB_TOKEN",
        permission="the `api` scope and at least the Reporter role",
        itself=itself,
        head=environment.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
        or environment.get("CI_COMMIT_SHA"),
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


def check_checkout(path: Path, environment: Environment, *, is_certain: bool = False) -> None:
    """Refuse to judge a pull request by a checkout that does not have its commits.

    Under pull_request_target the default checkout is the base. Under other events a job may work on
    any repository, so only its workspace is checked, unless it `is_certain` that `path` is meant.
    """
    head, event = github_head(environment), environment.get("GITHUB_EVENT_NAME")
    is_target = event == "pull_request_target"
    if not (head or is_target):
        return
    repository, _ = Repository.around(path)
    workspace = environment.get("GITHUB_WORKSPACE")
    if not (
        is_target or is_certain or (workspace and Path(workspace).resolve() == repository.root)
    ):
        return
    if not head:
        raise InputError("GITHUB_EVENT_PATH does not name the pull request's head, to check it")
    # A shallow clone of the merge commit cannot show that it has the head, but the event tells.
    merged = environment.get("GITHUB_SHA") if event == "pull_request" else None
    if not any(repository.contains("HEAD", commit) for commit in (head, merged) if commit):
        raise InputError(
            f"the checkout does not have the pull request's head, {head}, so its change would not "
            "show; give actions/checkout `ref: ${{ github.event.pull_request.head.sha }}`"
        )


def github_head(environment: Environment) -> str | None:
    match _github_pull_request(environment):
        case {"head": {"sha": str(sha)}} if is_commit_id(sha):
            return sha
    return None


def _github_pull_request(environment: Environment) -> object:
    """None for another kind of event, or in a container that does not have the event's file."""
    with suppress(InputError, ValueError, LookupError, TypeError):
        return json.loads(read_bytes(Path(environment["GITHUB_EVENT_PATH"])))["pull_request"]
    return None


def github_number(environment: Environment) -> int | None:
    match _github_pull_request(environment):
        case {"number": int(number)}:
            return number
    match = re.fullmatch(r"refs/pull/([0-9]+)/\w+", environment.get("GITHUB_REF", ""))
    return int(match[1]) if match else None
