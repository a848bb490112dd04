"""The twin of the inventory that -i names, for the commands that use one."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from labproof.errors import InputError
from labproof.ids import digest_of
from labproof.twins import TwinReport
from labproof_cli.global_options import GlobalOptions
from labproof_cli.inventories import load_whole
from labproof_landscape import Landscape
from labproof_landscape.twin.blueprint import Blueprint
from labproof_landscape.twin.design import design
from labproof_landscape.twin.devices import landscape_of
from labproof_landscape.twin.local import KeptTwin
from labproof_landscape.twin.twin import Twin, start_twin
from labproof_network.inventory import Inventory

STALE = "the inventory has changed since the twin came up"


def design_of(
    inventory: Inventory, focus: Sequence[str] = (), addresses: Sequence[str] = ()
) -> tuple[Blueprint, TwinReport]:
    blueprint, report = design(inventory, focus=focus, addresses=addresses)
    blueprint.origin = _digest(inventory)
    return blueprint, report


def is_current(twin: Twin, inventory: Inventory) -> bool:
    return twin.blueprint.origin == _digest(inventory)


def _digest(inventory: Inventory) -> str:
    return digest_of(
        repr(sorted((path, inventory.tree.ids[path]) for path in inventory.files)).encode()
    )


@asynccontextmanager
async def open_twin(
    options: GlobalOptions, focus: Sequence[str] = (), addresses: Sequence[str] = ()
) -> AsyncIterator[Twin]:
    """The twin that is up, unless the inventory has changed since; else one for this call."""
    kept, inventory = KeptTwin(options.inventory), load_whole(options)
    if twin := await kept.attach():
        if is_current(twin, inventory):
            yield twin
            return
        options.comment(f"{STALE}, so this call builds its own; labproof twin up renews it")
    async with start_twin(*design_of(inventory, focus, addresses)) as twin:
        await twin.settle()
        yield twin


@asynccontextmanager
async def twin_landscape(options: GlobalOptions, *, remote: bool) -> AsyncIterator[Landscape]:
    if remote:
        raise InputError("--twin uses a twin on this machine, so it does not go with --remote")
    async with open_twin(options) as twin:
        yield landscape_of(twin)
