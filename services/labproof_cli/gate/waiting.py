"""`gate --wait-for-decision`. The gate is decided by now, so it holds nothing of the lab."""

import asyncio
from contextlib import suppress
from pathlib import Path

from labproof.gate_client import GateResult, Gates
from labproof.gates import SHOW_GATE, ShowGate, Summary
from labproof.tasks import first
from labproof_cli.gate.documents import warn
from labproof_cli.global_options import GlobalOptions
from labproof_cli.signals import stop_event
from labproof_cli.wiring import open_client, stored_gate_services


async def wait_for_decision(
    summary: Summary, seconds: float, evidence_dir: Path, options: GlobalOptions, *, remote: bool
) -> GateResult | None:
    """The gate's later result, if people have decided anything in that time."""
    from labproof_cli.gate import display

    signalled, gate_id = stop_event(), summary.gate_id
    async with open_client(remote, [] if remote else stored_gate_services()) as client:
        gates = Gates(client)
        for line in (*summary.remarks, *display.how_to_decide(summary, remote)):
            options.comment(line)
        options.comment(f"waiting up to {seconds:g} s for a decision; the lab is free")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await first(gates.wait_for_decision(gate_id), signalled.wait())
        gate = await gates.ask(SHOW_GATE, ShowGate(gate_id=gate_id, limit=1))
        if gate.verdict == "PARTIAL":
            why = "it was interrupted" if signalled.is_set() else f"{seconds:g} s have passed"
            why = f"a newer push started the gate {gate.newer}" if gate.newer else why
            warn(f"no longer waiting for a decision: {why}")
        if gate.documents and gate.revision > summary.revision:
            return await gates.collect(gate.documents, evidence_dir, warn=warn)
    return None
