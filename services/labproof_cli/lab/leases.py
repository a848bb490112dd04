"""`lab lease`."""

import asyncio
import os
import shlex
from contextlib import suppress

import click

from labproof.errors import DeniedError, InputError
from labproof.ids import now_ms
from labproof.lab import Lab, Lease, LeaseInfo, Want
from labproof.lab.lending import SECRET_VARIABLE
from labproof.tasks import first
from labproof_cli.lab.session import LabSession, by_name, note, show_queue
from labproof_cli.lab.tables import show_json, show_table


async def show(session: LabSession, as_json: bool) -> int:
    async with session.open(leasing=False) as lab:
        leases = await lab.leases()
    if as_json:
        show_json([{**lease.model_dump(), "devices": lease.devices} for lease in leases])
    else:
        show_table(
            ("LEASE", "STATE", "DEVICES", "HOLDER", "FOR", "AGE", "LAPSES IN"), [*map(_row, leases)]
        )
    return 0


async def release(session: LabSession, name: str) -> int:
    async with session.open() as lab:
        await lab.revoke(name)
    click.echo(f"{name} is released")
    return 0


async def hold(
    session: LabSession,
    *,
    words: list[str],
    count: int | None,
    duration: float | None,
    as_json: bool,
) -> int:
    async with session.open() as lab:
        # Embedded, this process must leave the consoles free for those that work under its lease.
        request = session.request(
            await _wants(session, lab, count), "lease", capture=session.remote
        )
        lease = await lab.acquire(request, wait=session.wait, on_queued=show_queue)
        if duration:
            lease.abandon()
            # Only now, so that a place in the queue still lapses soon if this process dies.
            lease = await lab.acquire(request.model_copy(update={"epoch": 2, "ttl": duration}))
            lease.abandon()
            _announce(lease, as_json)
            return 0
        try:
            if words:
                return await first(_run(words, lease), _loss(lease))
            _announce(lease, as_json)
            note("Ctrl-C releases it")
            return await _loss(lease)
        finally:
            await lease.release()


async def _wants(session: LabSession, lab: Lab, count: int | None) -> list[Want]:
    if session.names and count:
        raise InputError("--count goes with --role and the like, not with names")
    if session.names or not (session.has_selector or count):
        return by_name(await session.choose(lab))
    return [
        session.selector.model_copy(update={"count": count or ("all" if session.everything else 1)})
    ]


def _announce(lease: Lease, as_json: bool) -> None:
    info = lease.info
    if as_json:
        show_json({**info.model_dump(), "devices": info.devices, "secret": lease.secret})
    else:
        click.echo(f"{info.name} holds {', '.join(info.devices)}")
        note(f"a pipeline needs its secret to borrow it: export {SECRET_VARIABLE}={lease.secret}")
        note(f"to work under it: export LABPROOF_LEASE={info.name}")


async def _loss(lease: Lease) -> int:
    raise DeniedError(await lease.lost())


async def _run(words: list[str], lease: Lease) -> int:
    told = {
        "LABPROOF_LEASE": lease.info.name,
        SECRET_VARIABLE: lease.secret,
        "LABPROOF_DEVICES": ",".join(lease.info.devices),
    }
    try:
        child = await asyncio.create_subprocess_exec(*words, env={**os.environ, **told})
    except OSError as error:
        raise InputError(f"cannot run {shlex.join(words)}: {error.strerror}") from None
    try:
        code = await child.wait()
    finally:
        with suppress(ProcessLookupError):
            child.terminate()
        await child.wait()
    return code if code >= 0 else 128 - code


def _row(lease: LeaseInfo) -> list[str | None]:
    now = now_ms()
    return [
        lease.name,
        lease.state + (f" within {lease.within}" if lease.within else ""),
        ", ".join(lease.devices) or "; ".join(lease.wanted),
        lease.holder,
        lease.requested_by,
        _span(now - (lease.granted_at or lease.requested_at)),
        _span(lease.expires_at - now),
    ]


def _span(milliseconds: int) -> str:
    minutes, seconds = divmod(max(0, milliseconds) // 1000, 60)
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"
