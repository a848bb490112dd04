"""The commands that talk to a fuzzer, whether it is in this process or elsewhere."""

import asyncio
import json
import secrets
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import ValidationError

from labproof import campaigns
from labproof.campaigns import CampaignDetail, CampaignQuestion, ListQuestion
from labproof.client import Client
from labproof.errors import InputError, LabproofError, NotFoundError
from labproof.events.fuzz import FuzzFinished, FuzzRequested, Settings
from labproof.findings import download_finding, save_files
from labproof.ids import new_id
from labproof.settings import data_dir
from labproof.tasks import first
from labproof_cli import wiring
from labproof_cli.fuzz import display
from labproof_cli.fuzz.targets import name_of, require_installed, settings_for
from labproof_fuzzer.plot import plot_coverage
from labproof_fuzzer.targets.catalog import command_for, is_program

T = TypeVar("T")

_VIOLATION, _UNFINISHED = 1, 3
_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class FuzzSession:
    remote: bool
    as_json: bool
    out: Path | None = None
    target: str | None = None
    source: Path | None = None
    corpus: Path | None = None

    def start(self, options: dict[str, Any]) -> int:
        assert self.target is not None
        if options["seed"] is None:
            options["seed"] = secrets.randbelow(10**9)
        elif options["episodes"] and options["workers"] is None and not self.remote:
            options["workers"] = 1
        settings = settings_for(self.target, options)
        return self._connected(partial(self._follow, new_id(), settings), settings.workers)

    def resume(self, campaign_id: str | None) -> int:
        async def resume(client: Client) -> int:
            campaign = await _show(client, campaign_id or await _latest_unfinished(client))
            name = campaign.settings.target
            if self.target is None:
                require_installed(name)
            elif name_of(self.target) != name:
                raise InputError(f"the campaign's target is {name}, not {name_of(self.target)}")
            return await self._follow(campaign.campaign_id, campaign.settings, client)

        return self._connected(resume)

    def list(self, limit: int) -> None:
        question = ListQuestion(limit=limit)
        page = self._connected(
            lambda c: campaigns.LIST(c.bus, question, patience=_PATIENCE_SECONDS)
        )
        click.echo(page.encode() if self.as_json else "\n".join(display.table(page.campaigns)))

    def show(self, campaign_id: str) -> None:
        self._connected(partial(self._report, campaign_id))

    def cancel(self, campaign_id: str) -> None:
        question = _about(campaign_id)
        ended = self._connected(
            lambda c: campaigns.CANCEL(c.bus, question, patience=_PATIENCE_SECONDS)
        )
        click.echo(ended.encode() if self.as_json else f"{campaign_id} is {ended.status}")

    def _connected(self, act: Callable[[Client], Awaitable[T]], workers: int | None = None) -> T:
        if self.remote and (self.source or self.corpus):
            raise InputError(
                "a remote campaign cannot use a folder of this machine; leave out --remote, or "
                "--source and --corpus"
            )
        programs = {}
        if self.target and (is_program(self.target) or self.source):
            if self.remote:
                raise InputError(
                    "a remote campaign cannot name a program as its target; install the target on "
                    "the fuzzer's hosts and give its name, or leave out --remote"
                )
            programs[name_of(self.target)] = command_for(self.target, self.source)
        elif self.source:
            raise InputError("--source needs --target, to say which library it is a checkout of")
        if self.corpus:
            save_files(self.corpus, {}, "--corpus")
        fuzzer = wiring.fuzzer(
            embedded=True, workers=workers, programs=programs, corpus=self.corpus
        )

        async def main() -> T:
            async with wiring.open_client(self.remote, [fuzzer]) as client:
                return await act(client)

        return asyncio.run(main())

    async def _follow(self, campaign_id: str, settings: Settings, client: Client) -> int:
        if self.out:
            save_files(self.out, {})  # Better to fail now than after the campaign.
        live = display.LiveProgress()
        request = FuzzRequested(campaign_id=campaign_id, **dict(settings))
        asking = client.ask(request, FuzzFinished, on_event=live.show)
        try:
            await first(asking, _cancel_on_signal(client, campaign_id))
        finally:
            live.clear()
        campaign = await self._report(campaign_id, client)
        return self._conclude(campaign)

    async def _report(self, campaign_id: str, client: Client) -> CampaignDetail:
        campaign = await _show(client, campaign_id)
        out = self.out or data_dir() / "fuzz" / campaign_id
        save_files(out, {"coverage.svg": plot_coverage(campaign).encode()})
        violations = [
            finding.model_dump(mode="json") | await download_finding(client.blobs, finding, out)
            for finding in campaign.findings
        ]
        result = {
            "campaign_id": campaign_id,
            "status": campaign.status,
            "library": campaign.library,
            **campaign.settings.model_dump(include={"target", "nodes", "seed"}),
            **campaign.progress.model_dump(exclude={"findings"}),
            "plot": str((out / "coverage.svg").absolute()),
            "violations": violations,
        }
        lines = display.summary(campaign, result, self._code_flags())
        click.echo(json.dumps(result) if self.as_json else "\n".join(lines))
        return campaign

    def _conclude(self, campaign: CampaignDetail) -> int:
        if campaign.status == "failed":
            raise LabproofError(f"the campaign failed: {campaign.reason}")
        if unconfirmed := campaign.progress.unconfirmed:
            click.echo(
                f"warning: {unconfirmed} alarms did not come back when replayed, and are not "
                "reported; test the target with `labproof fuzz check-target`",
                err=True,
            )
        if unfinished := campaign.status != "completed":
            flags = self._code_flags() + ("--remote",) * self.remote
            flags += ("--corpus", str(self.corpus)) if self.corpus else ()
            again = display.command("resume", campaign.campaign_id, *flags)
            click.echo(f"stopped early; go on with `{again}`", err=True)
        return _VIOLATION if campaign.findings else _UNFINISHED if unfinished else 0

    def _code_flags(self) -> tuple[str, ...]:
        """What a later command must be told again, since records and traces hold no path."""
        if self.target and self.source:
            return ("--target", self.target, "--source", str(self.source))
        return ("--target", self.target) if self.target and is_program(self.target) else ()


async def _cancel_on_signal(client: Client, campaign_id: str) -> Any:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    for number in numbers:
        loop.add_signal_handler(number, signalled.set)
    try:
        await signalled.wait()
    finally:
        for number in numbers:
            loop.remove_signal_handler(number)
    while True:
        try:
            return await campaigns.CANCEL(
                client.bus, _about(campaign_id), patience=_PATIENCE_SECONDS
            )
        except NotFoundError:
            await asyncio.sleep(0.1)  # The request is still on its way.


async def _show(client: Client, campaign_id: str) -> CampaignDetail:
    return await campaigns.SHOW(client.bus, _about(campaign_id), patience=_PATIENCE_SECONDS)


async def _latest_unfinished(client: Client) -> str:
    page = await campaigns.LIST(client.bus, ListQuestion(limit=200), patience=_PATIENCE_SECONDS)
    for campaign in page.campaigns:
        if campaign.status != "completed":
            return campaign.campaign_id
    raise NotFoundError("no campaign is unfinished; start one with `labproof fuzz run`")


def _about(campaign_id: str) -> CampaignQuestion:
    try:
        return CampaignQuestion(campaign_id=campaign_id)
    except ValidationError:
        raise InputError(f"{campaign_id!r} is no campaign's id; see `labproof fuzz list`") from None
