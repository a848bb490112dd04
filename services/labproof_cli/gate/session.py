"""One `labproof gate`, from its options to its exit code."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from labproof.errors import InputError, LabproofError
from labproof.formats.plaintext import one_line
from labproof.formats.verdict import EXIT_CODES
from labproof.ids import digest_of
from labproof_cli.comparison import write
from labproof_cli.gate import asking, pull_requests
from labproof_cli.gate.collecting import Collected, collect
from labproof_cli.gate.config import Project, read_project
from labproof_cli.gate.progress import GateProgress
from labproof_cli.gate.pull_requests import PullRequest
from labproof_cli.global_options import GlobalOptions
from labproof_cli.sides import read_sides
from labproof_cli.wiring import open_client

_MAX_CHANGE = 256


@dataclass(frozen=True)
class GateSession:
    options: GlobalOptions
    before: str
    config: Path
    variables: Mapping[str, str]
    landscape: Path | None
    credentials: Path | None
    remote: bool
    dry_run: bool
    change: str | None
    as_json: bool
    evidence_dir: Path
    output: Path | None
    summary_out: Path | None
    junit: Path | None
    forge: str | None

    def run(self) -> int:
        project = read_project(self.config, self.variables)
        forge = None if self.dry_run else self.forge
        thread = pull_requests.to_comment_on(forge, os.environ) if forge else None
        self._check_outputs()
        found = asyncio.run(self._gate(project))
        summary = found.summary
        documents = (found.comment.encode(), summary.encode(), found.junit)
        for path, document in zip(self._files, documents, strict=True):
            if path:
                write(document, path)
        cause = summary.stop.cause if summary.stop else None
        if thread and cause != "superseded":  # The newer gate's comment must be the one that stays.
            self._comment(thread, found.comment)
        if summary.stop and cause == "refused":
            raise InputError(summary.stop.reason)
        self._print(found)
        return 0 if summary.is_dry_run else EXIT_CODES[summary.verdict]

    @property
    def _files(self) -> tuple[Path | None, ...]:
        return self.output, self.summary_out, self.junit

    async def _gate(self, project: Project) -> Collected:
        sides = read_sides(project.inventory, self.before, merge_base=True)
        mounts = {} if self.remote else asking.mounts(project, self.landscape, self.credentials)
        if self.remote and (self.landscape or self.credentials):
            self.options.comment("warning: with --remote, the services use their own Landscape")
        async with open_client(self.remote, mounts, keep=not self.dry_run) as client:
            fields = {"change": self._change(project), "dry_run": self.dry_run}
            request = await asking.request_for(client, project, sides, _links(), **fields)
            decided = await asking.ask(client, request, GateProgress(self.options))
            return await collect(client, decided, self.evidence_dir)

    def _change(self, project: Project) -> str | None:
        """One pull request may have several gates, which their titles tell apart."""
        pull_request = pull_requests.current(os.environ)
        if not (name := self.change or (pull_request and pull_request.name)):
            return None
        name = one_line(f"{name} ({project.config.title})" if project.config.title else name)
        return name if len(name) <= _MAX_CHANGE else digest_of(name.encode())

    def _check_outputs(self) -> None:
        """Better to fail now than after an hour on the lab."""
        folders = [path.parent for path in self._files if path]
        for folder in folders if self.dry_run else [*folders, self.evidence_dir]:
            nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                raise InputError(f"cannot write in {folder}: {nearest} is not a writable folder")
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)

    def _comment(self, pull_request: PullRequest, comment: str) -> None:
        """The verdict stands whether or not the forge takes the comment."""
        from labproof_cli.gate import sticky

        try:
            done = sticky.post(pull_request, comment)
            self.options.comment(f"{done} the comment on {pull_request.name}")
        except LabproofError as error:
            click.echo(f"warning: no comment on {pull_request.name}: {error}", err=True)

    def _print(self, found: Collected) -> None:
        if self.as_json:
            click.echo(found.summary.model_dump_json(by_alias=True))
            return
        from labproof_cli.gate import display

        lines = ["", *display.review(found.review_comment)] if found.review_comment else []
        if found.summary.is_dry_run:
            lines += display.dry_run(found.summary, found.checks)
        else:
            lines += display.result(found.summary)
        click.echo("\n".join(lines), color=self.options.color)


def _links() -> dict[str, str]:
    """On GitHub, the review links each finding to its line."""
    names = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_SHA")
    server, repository, sha = map(os.environ.get, names)
    links = {"rules_url": url} if (url := os.environ.get("LABPROOF_RULES_URL")) else {}
    if server and repository and sha:
        links |= {"repository_url": f"{server}/{repository}", "head_sha": sha}
    return links
