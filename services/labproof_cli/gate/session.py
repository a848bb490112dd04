"""One `labproof gate`, from its options to its exit code."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from labproof import dashboard
from labproof.errors import InputError, LabproofError, UnavailableError
from labproof.events.gate import GateRequested
from labproof.events.origin import Origin
from labproof.events.review import Policy
from labproof.formats.plaintext import one_line
from labproof.formats.verdict import EXIT_CODES
from labproof.gate_client import GateResult, Gates
from labproof.gate_config import Project
from labproof.ids import digest_of
from labproof.tasks import first
from labproof_cli import pull_requests
from labproof_cli.gate import fuzzing
from labproof_cli.gate.change import Change, read_change
from labproof_cli.gate.documents import DocumentFiles, warn
from labproof_cli.gate.progress import GateProgress
from labproof_cli.gate.waiting import wait_for_decision
from labproof_cli.global_options import GlobalOptions
from labproof_cli.origin import origin_of
from labproof_cli.pull_requests import PullRequest
from labproof_cli.sides import SINCE_MERGE_BASE
from labproof_cli.signals import stop_event
from labproof_cli.wiring import Service, gate_services, open_client

_MAX_CHANGE = 256


@dataclass(frozen=True)
class GateSession:
    options: GlobalOptions
    before: str
    config: Path
    policy: Policy
    variables: Mapping[str, str]
    landscape: Path | None
    credentials: Path | None
    remote: bool
    dry_run: bool
    change: str | None
    patience: float | None
    as_json: bool
    evidence_dir: Path
    output: Path | None
    summary_out: Path | None
    junit: Path | None
    forge: str | None

    def run(self) -> int:
        forge = None if self.dry_run else self.forge
        thread = pull_requests.to_comment_on(forge, os.environ) if forge else None
        pull_requests.check_checkout(self.config, os.environ, is_certain=thread is not None)
        change = read_change(self.config, self.before, self.policy, self.variables)
        for warning in change.sides.warnings:
            warn(warning)
        self._files.prepare(None if self.dry_run else self.evidence_dir)
        interrupted = asyncio.Event()
        found = asyncio.run(self._gate(change, interrupted))
        summary = found.summary
        asked = self.policy, change.project.config.twin
        if (summary.policy, summary.twin) != asked or (change.unread and summary.verdict == "PASS"):
            raise LabproofError(
                "the gate service ignored part of the request; upgrade the services"
            )
        self._deliver(found, None if interrupted.is_set() else thread)
        if summary.stop and summary.stop.cause == "refused":
            raise InputError(summary.stop.reason)
        if self.patience and summary.verdict == "PARTIAL" and not interrupted.is_set():
            found = self._wait(found, self.patience, thread)
        self._print(found)
        return 0 if summary.is_dry_run else EXIT_CODES[found.summary.verdict]

    @property
    def _files(self) -> DocumentFiles:
        return DocumentFiles(self.output, self.summary_out, self.junit)

    def _wait(self, found: GateResult, seconds: float, thread: PullRequest | None) -> GateResult:
        waiting = wait_for_decision(
            found.summary, seconds, self.evidence_dir, self.options, remote=self.remote
        )
        try:
            final = asyncio.run(waiting)
        except UnavailableError as error:
            warn(f"any decision could not be fetched, so the verdict may be out of date: {error}")
            return found
        if final:
            self._deliver(final, thread)
        return final or found

    def _deliver(self, found: GateResult, thread: PullRequest | None) -> None:
        self._files.write(found)
        # After a newer push, the comment of its gate must be the one that stays.
        if thread and not (found.summary.stop and found.summary.stop.cause == "superseded"):
            self._comment(thread, found.comment)

    async def _gate(self, change: Change, interrupted: asyncio.Event) -> GateResult:
        project = change.project
        if self.remote:
            fuzzing.refuse_checkouts(project)
        services = [] if self.remote else self._services(project)
        if self.remote and (self.landscape or self.credentials):
            self.options.comment("warning: with --remote, the services use their own Landscape")
        async with open_client(self.remote, services, keep=not self.dry_run) as client:
            gates, progress = Gates(client), GateProgress(self.options)
            review = await change.sides.request(
                client.blobs, title=project.config.title, policy=self.policy, **_links()
            )
            request = await gates.prepare(
                project,
                review.model_copy(update={"origin": self._origin()}),
                change=self._change(project),
                dashboard=dashboard.address() if self.remote else None,
                dry_run=self.dry_run,
                weakened=change.weakened,
                unread=change.unread,
            )
            if url := dashboard.page_url(f"gates/{request.gate_id}", request.dashboard):
                progress.say(f"follow it at {url}")
            decided = await first(
                gates.decide(request, on_event=progress.show),
                _cancel_on_signal(gates, request, progress, interrupted),
            )
            return await gates.collect(decided, self.evidence_dir, warn=warn)

    def _services(self, project: Project) -> list[Service]:
        landscape = self.landscape or project.landscape
        credentials = self.credentials or project.credentials
        fuzz = fuzzing.checkouts(project, build=not self.dry_run) if project.config.fuzz else None
        return gate_services(landscape, credentials, fuzz=fuzz, twin=project.config.twin)

    def _origin(self) -> Origin | None:
        head = self.before.partition(SINCE_MERGE_BASE)[2]
        return origin_of(self.config, os.environ, head or "HEAD")

    def _change(self, project: Project) -> str | None:
        """One pull request may have several gates, which their titles tell apart."""
        pull_request = pull_requests.current(os.environ)
        if not (name := self.change or (pull_request and pull_request.name)):
            return None
        name = one_line(f"{name} ({project.config.title})" if project.config.title else name)
        return name if len(name) <= _MAX_CHANGE else digest_of(name.encode())

    def _comment(self, pull_request: PullRequest, comment: str) -> None:
        """The verdict stands whether or not the forge takes the comment."""
        from labproof_cli.gate import sticky

        try:
            if sticky.has_moved_on(pull_request):
                raise LabproofError("it has a newer push, whose gate will comment")
            done = sticky.post(pull_request, comment)
            self.options.comment(f"{done} the comment on {pull_request.name}")
        except LabproofError as error:
            warn(f"no comment on {pull_request.name}: {error}")

    def _print(self, found: GateResult) -> None:
        if self.as_json:
            click.echo(found.summary.model_dump_json(by_alias=True))
            return
        from labproof_cli.gate import display

        lines = ["", *display.review(found.review_comment)] if found.review_comment else []
        lines += display.weakened(found.summary)
        if found.summary.is_dry_run:
            lines += display.dry_run(found.summary, found.checks)
        else:
            lines += display.how_to_decide(found.summary, self.remote)
            lines += display.result(found.summary)
        click.echo("\n".join(lines), color=self.options.color)


async def _cancel_on_signal(
    gates: Gates, request: GateRequested, progress: GateProgress, interrupted: asyncio.Event
) -> NoReturn:
    """A second signal does not end it either: a runner sends several, and the restore must run."""
    signalled = stop_event()
    while True:
        await signalled.wait()
        interrupted.set()
        progress.say("cancelling; any cleanup and restore run first (Ctrl-\\ quits without)")
        await gates.cancel(request)
        signalled.clear()


def _links() -> dict[str, str]:
    """On GitHub, the review links each finding to its line."""
    names = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_SHA")
    server, repository, sha = map(os.environ.get, names)
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":  # GITHUB_SHA is the base's.
        sha = pull_requests.github_head(os.environ)
    links = {"rules_url": url} if (url := os.environ.get("LABPROOF_RULES_URL")) else {}
    if server and repository and sha:
        links |= {"repository_url": f"{server}/{repository}", "head_sha": sha}
    return links
