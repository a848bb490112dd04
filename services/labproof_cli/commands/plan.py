"""`labproof plan`."""

from pathlib import Path

import click

from labproof_cli.comparison import (
    OUTPUT_FILE,
    load_both,
    open_sides,
    side_options,
    target_option,
    write,
)
from labproof_cli.global_options import GlobalOptions, refused

_NO_CAPTURES = "labproof reads no captures of a live network; compare with a git ref or a folder"
_OF_CAPTURES = f"it belongs to --from-live, and {_NO_CAPTURES}"


@click.command("plan")
@side_options()
@target_option
@click.option(
    "-F",
    "--output-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="With json, the summary goes to standard error.",
)
@click.option("--json", "json_format", is_flag=True, help="Short for -F json.")
@click.option("-out", "--out", type=OUTPUT_FILE, help="Also write the JSON to this file.")
@click.option(
    "--fail-on",
    type=click.Choice(["never", "changes"]),
    default="never",
    show_default=True,
    help="With changes, exit 1 unless the plan is empty.",
)
@refused("--from-live", _NO_CAPTURES)
@refused("--dialect", _OF_CAPTURES, takes_value=True)
@refused("--host", _OF_CAPTURES, takes_value=True)
@refused("--only", _OF_CAPTURES, takes_value=True)
@refused("--exclude", _OF_CAPTURES, takes_value=True)
@refused("--exclude-interface", _OF_CAPTURES, takes_value=True)
@click.pass_obj
def command(
    options: GlobalOptions,
    before: str | None,
    after: str | None,
    merge_base: bool,
    no_renames: bool,
    targets: tuple[str, ...],
    output_format: str,
    json_format: bool,
    out: Path | None,
    fail_on: str,
) -> None:
    """List what differs between two states of the inventory, field by field."""
    if before is None and after is None:
        raise click.UsageError("there is nothing to compare with; give --from or --to")
    sides = open_sides(options, before, after, merge_base)
    from labproof_network.changeset import compare
    from labproof_reviewer.network import changeset_output as output

    base, head = load_both(options, sides)
    everything = compare(base, head, renames=not no_renames)
    changeset = everything.select(targets)
    if everything.changes and not changeset.changes:
        options.comment(f"warning: --target matches none of the {len(everything.changes)} changes")
    source, target = sides.base.origin, sides.head.origin
    as_json = json_format or output_format == "json"
    if as_json or out:
        document = output.as_json(output.as_document(changeset, (source, base), (target, head)))
    if as_json:
        write(document, None)
        options.comment(output.tally(changeset))
    else:
        write(output.as_text(changeset, source, target), None)
    if out:
        write(document, out)
    raise SystemExit(1 if fail_on == "changes" and changeset.changes else 0)
