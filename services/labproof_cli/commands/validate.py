"""`labproof validate`."""

import click

from labproof_cli.global_options import GlobalOptions, refused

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
    from labproof_reviewer.network import reports
    from labproof_reviewer.network.config import read_grading
    from labproof_reviewer.network.inventory import folder_tree, load
    from labproof_reviewer.network.validation import validate

    options.detail(f"loading {options.inventory}")
    tree = folder_tree(options.inventory)
    grading = read_grading(tree).with_flags(strict, disable)
    inventory = load(tree)
    options.detail(f"{len(inventory.elements)} elements in {len(inventory.files)} files")
    if not inventory.files:
        options.comment(f"{options.inventory} holds no YAML file to check; is -i right?")
    root = options.inventory.absolute().parent if tree.only else options.inventory
    findings = validate(inventory, grading).findings
    report = reports.Report(inventory, findings, str(root.resolve()), reports.path_prefix(root))

    text = reports.as_text(report, lambda heading, grade: click.style(heading, fg=_COLOURS[grade]))
    if output_format == "text":
        click.echo(text, nl=False)
    else:
        write = {"json": reports.as_json, "sarif": reports.as_sarif, "github": reports.as_github}
        click.echo(write[output_format](report).encode(), nl=False)
        options.comment(text.rstrip("\n"))
    raise SystemExit(1 if report.failed else 0)
