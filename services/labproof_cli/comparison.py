"""What `plan`, `diff` and `review` share: their options, their sides and their output."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof.errors import InputError
from labproof_cli.global_options import F, GlobalOptions

if TYPE_CHECKING:
    from labproof_cli.sides import Side, Sides
    from labproof_network.changeset import State

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


class NotComparableError(InputError):
    """A side cannot be read or does not load. Pipelines written for netviz expect exit 1."""

    exit_code = 1


def side_options(*, base_required: bool = False) -> Callable[[F], F]:
    before = click.option(
        "--from",
        "before",
        metavar="REF|DIR",
        required=base_required,
        help="The state before the change: a folder, a git ref, or 'REF...' for the merge base.",
    )
    after = click.option(
        "--to",
        "after",
        metavar="REF|DIR",
        help="The state after the change.  [default: the inventory on disk]",
    )
    merge_base = click.option(
        "--merge-base", is_flag=True, help="Compare with the commit where the branch left --from."
    )
    no_renames = click.option(
        "--no-renames", is_flag=True, help="Show a rename as a removal and an addition."
    )
    return lambda command: before(after(merge_base(no_renames(command))))


target_option = click.option(
    "--target",
    "targets",
    metavar="GLOB",
    multiple=True,
    help="Only the changes whose address, qualified name or name matches. Repeatable.",
)


def open_sides(
    options: GlobalOptions, before: str | None, after: str | None, merge_base: bool
) -> "Sides":
    # Nearly all that a comparison allocates lives until the process ends.
    gc.disable()
    click.get_current_context().call_on_close(_resume_collecting)
    from labproof_cli.sides import RefError, read_sides

    try:
        sides = read_sides(options.inventory, before, after, merge_base=merge_base)
    except RefError as error:
        raise NotComparableError(str(error)) from None
    for warning in sides.warnings:
        options.comment(f"warning: {warning}")
    return sides


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


def load_both(options: GlobalOptions, sides: "Sides", force: bool = False) -> "tuple[State, State]":
    from labproof_network.changeset import State
    from labproof_network.inventory import ParseCache, load

    # The head goes first: it is usually on disk, and leaves git few files to read.
    cache = ParseCache()
    head, base = (State(load(side.tree, cache)) for side in (sides.head, sides.base))
    _check_loaded(options, sides.base, base, force)
    _check_loaded(options, sides.head, head, force)
    return base, head


def _check_loaded(options: GlobalOptions, side: "Side", state: "State", force: bool) -> None:
    name, inventory = side.origin.description, state.inventory
    if side.found is None:
        raise NotComparableError(
            f"{name} does not have {options.inventory}, so it has no inventory to compare; "
            "`labproof review` takes that as a first version"
        )
    if not inventory.errors:
        return
    from labproof_reviewer.network.findings import load_finding
    from labproof_reviewer.network.reports import Report, as_text

    errors = list(map(load_finding, inventory.errors))
    click.echo(as_text(Report(inventory, errors)), err=True, nl=False)
    problem = f"{name} does not load, and a rejected document would look like a deletion"
    if not force:
        raise NotComparableError(f"{problem}; mend the errors above")
    options.comment(f"warning: {problem}")


def write(document: str | bytes, path: Path | None) -> None:
    """To the file, or without one to standard output, as UTF-8 whatever the locale."""
    data = document.encode(errors="replace") if isinstance(document, str) else document
    if path is None or str(path) == "-":
        click.echo(data, nl=False)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
