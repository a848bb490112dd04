"""What `up` does around the local stack: the lab, the signals, and telling the user."""

import os
import shlex
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from labproof import roles, settings
from labproof.tasks import first
from labproof_cli.signals import stop_event
from labproof_cli.stack import local

_TWINS = 2


@dataclass(frozen=True)
class Up:
    folder: Path
    landscape: Path | None
    credentials: Path | None
    demo_lab: bool
    allow_local_shell: bool

    async def run(self) -> None:
        stop = stop_event()
        async with AsyncExitStack() as stack:
            await first(self._start(stack), stop.wait())
            await stop.wait()
            _say("stopping")

    async def _start(self, stack: AsyncExitStack) -> None:
        stack.enter_context(local.exclusive_lock(self.folder))
        flags = {
            roles.LANDSCAPE_AGENT: [*await self._lab_flags(stack), *_twin_flags()],
            roles.EXECUTOR: ["--allow-local-shell"] if self.allow_local_shell else [],
        }
        self._welcome(await stack.enter_async_context(local.running(self.folder, flags, _say)))

    async def _lab_flags(self, stack: AsyncExitStack) -> list[str]:
        landscape, credentials = self.landscape, self.credentials
        if self.demo_lab:
            from labproof_landscape.virtual.lab import DEMO_DEVICES, SITE_DEVICES, virtual_lab

            devices = (*DEMO_DEVICES, *SITE_DEVICES)
            lab = await stack.enter_async_context(virtual_lab(self.folder / "lab", devices))
            landscape, credentials = lab.landscape, lab.credentials
        elif landscape:
            from labproof_landscape import load_landscape

            load_landscape(landscape, credentials)  # A mistake is better told here than in a log.
        files = {"--landscape": landscape, "--credentials": credentials}
        return [f"{flag}={path.resolve()}" for flag, path in files.items() if path]

    def _welcome(self, environments: Mapping[str, Mapping[str, str]]) -> None:
        from labproof_gateway.server import sign_in_link

        lab = "virtual devices on this machine" if self.demo_lab else self.landscape
        link, read_only = (
            sign_in_link(environments[role][settings.URL], environments[role][settings.TOKEN])
            for role in (roles.OPERATOR, roles.VIEWER)
        )
        env = shlex.quote(str(self.folder / "env"))
        click.echo(
            "labproof is up; Ctrl-C stops it.\n"
            f"  dashboard  {link}\n"
            f"  read-only  {read_only}\n"
            f"  lab        {lab or 'no devices; give --landscape or --demo-lab'}\n"
            f"  commands   add --remote; from another folder, first: set -a; . {env}\n"
            f"  roles      {self.folder}/access/ has a pipeline's and a viewer's credentials\n"
            "  tokens     labproof tokens add NAME --role ROLE gives someone one of their own\n"
            f"  logs       {self.folder}/logs/"
        )


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may have gone, which is no reason to stop badly.
        click.echo(text, err=True)


def _twin_flags() -> list[str]:
    """A machine that cannot build twins still serves all else."""
    from labproof_landscape.twin.machine import TwinError, check_machine

    if "LABPROOF_TWINS" in os.environ:
        return [f"--twins={os.environ['LABPROOF_TWINS']}"]
    try:
        check_machine()
    except TwinError as error:
        _say(f"Gates with `twin: true` will be inconclusive, because {error}")
        return []
    return [f"--twins={_TWINS}"]
