"""`labproof validate`."""

from typing import TYPE_CHECKING

import click

from labproof_cli.global_options import GlobalOptions, refused

if TYPE_CHECKING:
    from labproof_reviewer.network.reports import Report

_NO_REPAIRS = "labproof never edits an inventory; make the change that the finding describes"
_COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}


@click.command("validate")
@click.option("--strict", is_flag=True, help="Count every warning as an error.")
@click.option(
    "--disable", metavar="RULE", multiple=True, help="Silence a rule, by id or alias. Repeatable."
)
@click.option(
    "-F",
    "--output-format",
    type=click.Choice(["text", "json", "sarif", "github"]),
    default="text",
    show_default=True,
    help="With any but text, the summary goes to standard error.",
)
@refused("--fix", _NO_REPAIRS)
@refused("-n --dry-run", f"it belongs to --fix, and {_NO_REPAIRS}")
@refused("--choose", f"it belongs to --fix, and {_NO_REPAIRS}", takes_value=True)
@click.pass_obj
def command(
    options: GlobalOptions, strict: bool, disable: tuple[str, ...], output_format: str
) -> None:
    """Check the network inventory. Exits 1 if anything is an error."""
    from labproof_network.inventory import collector_paused
    from labproof_reviewer.network import reports

    with collector_paused():
        report = _check(options, strict, disable)
    text = reports.as_text(report, lambda heading, grade: click.style(heading, fg=_COLOURS[grade]))
    if output_format == "text":
        click.echo(text, nl=False)
    else:
        write = {"json": reports.as_json, "sarif": reports.as_sarif, "github": reports.as_github}
        click.echo(write[output_format](report).encode(), nl=False)
        options.comment(text.rstrip("\n"))
    raise SystemExit(1 if report.failed else 0)


def _check(options: GlobalOptions, strict: bool, disable: tuple[str, ...]) -> "Report":
    from labproof_network.inventory import load
    from labproof_network.sources.trees import read_tree
    from labproof_reviewer.network.config import read_grading
    from labproof_reviewer.network.reports import Report, path_prefix
    from labproof_reviewer.network.validation import validate

    tree = read_tree(options.inventory)
    grading = read_grading(tree).with_flags(strict, disable)
    inventory = load(tree)
    counts = f"files: {len(inventory.files)}, elements: {len(inventory.elements)}"
    options.detail(f"loaded {options.inventory} ({counts})")
    if not inventory.files:
        options.comment(
            f"{options.inventory} holds no YAML file or device configuration to check; is -i right?"
        )
    root = (options.inventory.parent if tree.only else options.inventory).resolve()
    return Report(inventory, validate(inventory, grading).findings, str(root), path_prefix(root))
