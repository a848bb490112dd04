"""`labproof drift`."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof.errors import InputError
from labproof_cli.global_options import GlobalOptions
from labproof_cli.imports.options import reading_the_lab
from labproof_cli.options import json_option

if TYPE_CHECKING:
    from labproof.formats.junit import Result
    from labproof_cli.lab.session import LabSession
    from labproof_network.sources.lab.drift import Check

_DRIFT, _NOT_OBSERVED = 1, 3
_RESULTS: dict[str, "Result"] = {"matches": "passed", "drift": "failure", "not observed": "error"}


@click.command("drift")
@reading_the_lab
@json_option
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write a JUnit report too.",
)
@click.pass_obj
def command(
    options: GlobalOptions, session: "LabSession", as_json: bool, junit: Path | None
) -> None:
    """Read the lab's devices, and report what differs from the inventory."""
    from labproof.formats.plaintext import one_line
    from labproof_cli.imports.lab import observe_lab
    from labproof_cli.inventories import load_whole
    from labproof_network.sources.lab import NOT_READ_ON_LINUX
    from labproof_network.sources.lab.drift import compare

    inventory = load_whole(options)
    if not inventory.devices:
        raise InputError(f"{options.inventory} has no device; name the inventory with -i")
    observations = observe_lab(session)
    checks = compare(inventory, observations)
    if any(seen.capture.platform == "linux" for seen in observations):
        click.echo(f"note: {NOT_READ_ON_LINUX}, so undeclared ones do not show", err=True)
    counts = Counter[str](check.state for check in checks)
    if as_json:
        totals = {state.replace(" ", "_"): counts[state] for state in _RESULTS}
        listed = [{**check._asdict(), "state": check.state} for check in checks]
        click.echo(json.dumps({**totals, "checks": listed}, indent=2))
    else:
        for check in sorted(checks, key=lambda check: check.state):
            if check.state != "matches" or options.verbose:
                where = f"{check.device}: {check.subject}"
                click.echo(f"{check.state:12}  {one_line(f'{where}: {_sentence(check)}')}")
        click.echo(", ".join(f"{state}: {counts[state]}" for state in _RESULTS))
    if junit:
        _write_junit(checks, junit)
    raise SystemExit(_DRIFT if counts["drift"] else _NOT_OBSERVED if counts["not observed"] else 0)


def _sentence(check: "Check") -> str:
    if check.observed is None:
        return check.reason
    return f"{check.declared} in the inventory, {check.observed} in the lab"


def _write_junit(checks: list["Check"], path: Path) -> None:
    from labproof.formats.junit import Case, Suite, to_xml

    suites = [
        Suite(device, [Case(each.subject, _RESULTS[each.state], _sentence(each)) for each in group])
        for device, group in groupby(checks, lambda check: check.device)
    ]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_xml(suites))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
