"""`labproof import`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labproof.errors import InputError
from labproof_cli.global_options import F, GlobalOptions
from labproof_cli.imports.options import reading_the_lab

if TYPE_CHECKING:
    from labproof_cli.lab.session import LabSession
    from labproof_network.sources.drafts import Imported

_MAX_LISTED = 20


@click.group("import")
def command() -> None:
    """Write an inventory from another description of the network."""


def output_options() -> Callable[[F], F]:
    out = click.option(
        "--out",
        type=click.Path(path_type=Path, file_okay=False),
        required=True,
        metavar="DIR",
        help="Where to write the inventory. An earlier import there is replaced.",
    )
    as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
    return lambda function: out(as_json(function))


@command.command("configs")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@output_options()
@click.pass_obj
def configs(options: GlobalOptions, folder: str, out: Path, as_json: bool) -> None:
    """Read FRR, IOS, IOS-XE and EOS configurations, or a Batfish snapshot."""
    from labproof_network.sources.trees import folder_with_configurations, import_configurations

    passed_over: set[str] = set()
    tree = folder_with_configurations(Path(folder), passed_over)
    for path, problem in tree.refused.items():
        raise InputError(f"{Path(folder, path)}: {problem}")
    if (imported := import_configurations(tree)) is None:
        raise InputError(f"{folder} holds no configuration of FRR, Cisco IOS or Arista EOS")
    imported.passed_over |= passed_over
    if out.resolve().is_relative_to(Path(folder).resolve()):
        imported.notes.append(f"`-i {folder}` reads this YAML from now on, not the configurations")
    finish(options, imported, out, as_json)


@command.command("containerlab")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@output_options()
@click.pass_obj
def containerlab(options: GlobalOptions, file: Path, out: Path, as_json: bool) -> None:
    """Read a containerlab topology, and the configurations that it names."""
    from labproof_network.sources.containerlab import read_file
    from labproof_network.sources.trees import read_beside

    finish(options, read_file(file.name, lambda name: read_beside(file, name)), out, as_json)


@command.command("netbox")
@click.argument("url")
@click.option("--site", multiple=True, metavar="SLUG", help="Devices at this site. Repeatable.")
@click.option("--tag", multiple=True, metavar="SLUG", help="Devices with this tag. Repeatable.")
@click.option("--tenant", multiple=True, metavar="SLUG", help="This tenant's devices. Repeatable.")
@output_options()
@click.pass_obj
def netbox(
    options: GlobalOptions, /, url: str, out: Path, as_json: bool, **filters: tuple[str, ...]
) -> None:
    """Read NetBox through its REST API, with the token in NETBOX_TOKEN."""
    from labproof_cli.imports.netbox import download
    from labproof_network.sources.netbox import read_export

    finish(options, read_export(download(url, filters, quiet=options.quiet)), out, as_json)


@command.command("lab")
@reading_the_lab
@output_options()
@click.pass_obj
def lab(options: GlobalOptions, session: "LabSession", out: Path, as_json: bool) -> None:
    """Read the lab's devices: their interfaces, routes, neighbours and configurations."""
    from labproof_cli.imports.lab import observe_lab
    from labproof_network.sources.lab import as_imported

    finish(options, as_imported(observe_lab(session)), out, as_json)


def finish(options: GlobalOptions, imported: "Imported", out: Path, as_json: bool) -> None:
    """Write the inventory, and say what is in it and what is not."""
    from labproof_network.sources.output import loaded, summary, write_folder

    inventory = loaded(imported)
    write_folder(inventory, out)
    report = summary(imported, inventory)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _print(report, out, bool(options.verbose))
    if not report["devices"]:
        options.comment("no device was imported")
        raise SystemExit(1)


def _print(report: dict[str, Any], out: Path, is_whole: bool) -> None:
    from labproof.formats.plaintext import counted

    devices, cables = counted(report["devices"], "device"), counted(report["cables"], "cable")
    addresses = f"{report['addresses']} address{'' if report['addresses'] == 1 else 'es'}"
    click.echo("\n".join([f"wrote {devices}, {cables} and {addresses} to {out}", *report["notes"]]))
    if listed := report["not_understood"]:
        shown = listed if is_whole else listed[:_MAX_LISTED]
        click.echo("\n  ".join([f"not understood ({len(listed)}):", *shown]))
        if len(shown) < len(listed):
            click.echo(f"  and {len(listed) - len(shown)} more, which -v or --json lists")
