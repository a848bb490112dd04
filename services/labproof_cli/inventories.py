"""The inventory on disk, for the commands that model it."""

from typing import TYPE_CHECKING

import click

from labproof.errors import InputError
from labproof_cli.global_options import GlobalOptions

if TYPE_CHECKING:
    from labproof_network.inventory import Inventory


def load_whole(options: GlobalOptions) -> "Inventory":
    """Refuses an inventory with a rejected document, which the model would take to be absent."""
    from labproof_network.inventory import collector_paused, load
    from labproof_network.sources.trees import read_tree

    with collector_paused():
        inventory = load(read_tree(options.inventory))
    if inventory.errors:
        from labproof_reviewer.network.findings import load_finding
        from labproof_reviewer.network.reports import Report, as_text

        report = Report(inventory, map(load_finding, inventory.errors))
        click.echo(as_text(report), err=True, nl=False)
        raise InputError(f"{options.inventory} does not load; mend the errors above")
    return inventory
