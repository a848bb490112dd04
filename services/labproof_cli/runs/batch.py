"""`labproof run`: every plan is checked before the first one runs."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from labproof.client import Client
from labproof.errors import SourceError
from labproof.formats import junit
from labproof.formats.plans import PlanFile
from labproof.formats.verdict import EXIT_CODES, Verdict, worst
from labproof.lab import Lab
from labproof.runs.client import Runs
from labproof.runs.reports import HTML_FILE, write_junit
from labproof.runs.targets import Targets, needs_devices, resolve
from labproof.tasks import background
from labproof_cli.global_options import GlobalOptions
from labproof_cli.runs import display
from labproof_cli.runs.schedule import run_side_by_side
from labproof_cli.signals import stop_event
from labproof_cli.wiring import open_client, run_services, services_for

_AGENT_PATIENCE = 5
_LANDSCAPE, _CREDENTIALS = Path("landscape.yaml"), Path("credentials.yaml")


@dataclass(frozen=True)
class Batch:
    files: Sequence[PlanFile]
    remote: bool
    landscape: Path | None
    credentials: Path | None
    evidence_dir: Path
    junit: Path | None
    as_json: bool
    lease: str | None
    jobs: int = 1
    twin: GlobalOptions | None = None
    """These name the inventory whose twin is the lab."""

    async def dry_run(self) -> int:
        async with self._client(keep=False) as client:
            resolved = await self._targets(client)
        for file, targets in zip(self.files, resolved, strict=True):
            if self.as_json:
                facts = {"source": file.source, "digest": file.digest, "devices": targets.active}
                click.echo(json.dumps({**facts, "plan": file.plan.model_dump(mode="json")}))
            else:
                display.show_dry_run(file, targets)
        return 0

    async def run(self) -> int:
        verdicts: dict[int, Verdict] = {}
        async with self._client(keep=True) as client:
            devices = [targets.active for targets in await self._targets(client)]
            self._write_junit(verdicts)
            stop = stop_event()

            async def run(index: int) -> None:
                verdicts[index] = await self._run_one(Runs(client), self.files[index], stop)
                self._write_junit(verdicts)

            async with background(_acknowledge(stop)):
                await run_side_by_side(devices, run, self.jobs, stop)
        outcomes = [verdict.verdict for verdict in verdicts.values()]
        if len(self.files) > 1 and not self.as_json:
            display.show_tally(outcomes, len(self.files))
        if len(verdicts) < len(self.files):
            outcomes.append("INCONCLUSIVE")
        return EXIT_CODES[worst(outcomes)]

    @asynccontextmanager
    async def _client(self, *, keep: bool) -> AsyncIterator[Client]:
        async with AsyncExitStack() as stack:
            if self.twin:
                from labproof_cli.twin.session import twin_landscape

                lab = twin_landscape(self.twin, remote=self.remote)
                services = services_for(await stack.enter_async_context(lab))
            else:
                services = [] if self.remote else run_services(*self._lab_files())
            yield await stack.enter_async_context(open_client(self.remote, services, keep=keep))

    @property
    def _reads_secrets(self) -> bool:
        return any(step.secrets for file in self.files for step in file.plan.steps)

    def _lab_files(self) -> tuple[Path | None, Path | None]:
        """Local steps need no Landscape to read secrets, only the credentials."""
        if landscape := self._lab_file():
            return landscape, self.credentials
        usual = _CREDENTIALS if _CREDENTIALS.exists() else None
        return None, (self.credentials or usual) if self._reads_secrets else None

    def _lab_file(self) -> Path | None:
        wanted = self._reads_secrets or any(needs_devices(file.plan) for file in self.files)
        return self.landscape or (_LANDSCAPE if wanted and _LANDSCAPE.exists() else None)

    async def _targets(self, client: Client) -> list[Targets]:
        wanting = [file for file in self.files if needs_devices(file.plan)]
        if wanting and not (self.remote or self.twin or self._lab_file()):
            step = next(step for step in wanting[0].plan.steps if step.device)
            problem = f"no Landscape declares {step.device}; give --landscape FILE, or --remote"
            raise SourceError(wanting[0].source, problem, step.line)
        devices = await Lab(client.bus, patience=_AGENT_PATIENCE).devices() if wanting else []
        return [resolve(file.plan, devices, file.source) for file in self.files]

    async def _run_one(self, runs: Runs, file: PlanFile, stop: asyncio.Event) -> Verdict:
        # The steps of several plans at once would be too mixed up to follow.
        is_quiet = self.as_json or min(self.jobs, len(self.files)) > 1
        listener = display.show_waiting if is_quiet else display.RunProgress(file.plan)
        verdict = await runs.run(
            file, self.evidence_dir.absolute(), lease=self.lease, on_event=listener, cancel=stop
        )
        folder = self.evidence_dir / verdict.run_id
        if self.as_json:
            facts = verdict.model_dump(include={"run_id", "scenario", "verdict", "reason", "seal"})
            click.echo(
                json.dumps({**facts, "source": file.source, "evidence_dir": str(folder.absolute())})
            )
        else:
            display.show_verdict(verdict, every_step=False)
            click.echo(f"Evidence: {folder}\nReport:   {folder / HTML_FILE}")
            if verdict.verdict == "PARTIAL":
                click.echo(f"Settle it with: labproof judge {folder} --accept (or --reject)")
        return verdict

    def _write_junit(self, verdicts: Mapping[int, Verdict]) -> None:
        """From the start, so that a bad path is found early and an old result never stands."""
        if self.junit:
            unproved = [junit.Case("run", "error", "the plan has not run to a verdict")]
            suites = [
                junit.Suite.of(verdicts[at])
                if at in verdicts
                else junit.Suite(file.plan.name, unproved)
                for at, file in enumerate(self.files)
            ]
            write_junit(self.junit, suites)


async def _acknowledge(stop: asyncio.Event) -> None:
    await stop.wait()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, os._exit, 128 + signal.SIGINT)
    click.echo("Cancelling; the cleanup still runs. Ctrl-C again leaves at once.", err=True)
