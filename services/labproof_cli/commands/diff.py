"""`labproof diff`."""

import sys
from functools import reduce
from pathlib import Path
from typing import Any

import click

from labproof_cli.comparison import (
    OUTPUT_FILE,
    NotComparableError,
    load_both,
    open_sides,
    side_options,
    target_option,
    write,
)
from labproof_cli.global_options import F, GlobalOptions, refused

_FORMATS = ("dot", "svg", "html", "png", "pdf", "mermaid", "json")
_LAYERS = ("physical", "l1", "l2", "l3", "overlay", "routing", "power", "identity")
_OTHER_LAYERS = ("rack", "netns", "security")
_NO_QUERIES = "labproof has no queries; --context N draws only what lies near the change"
_NO_THEMES = "labproof has no themes, and colours a drawing only by what changed"
_NO_PROFILES = "labproof does not read the [render] table of netviz.toml; give the flags"
_REFUSED_OPTIONS = {
    **dict.fromkeys(("--select", "--namespace", "--vlan", "--kind", "--name"), _NO_QUERIES),
    **dict.fromkeys(("--neighbors-of", "--depth", "--collapse", "--collapse-depth"), _NO_QUERIES),
    **dict.fromkeys(("--theme", "--icons"), _NO_THEMES),
    "--profile": _NO_PROFILES,
}
_REFUSED_FLAGS = {
    "--style": _NO_THEMES,
    "--annotations": "notes, areas and legends are not drawn",
    "--bundle-links": "each link is drawn by itself, so that it can carry its own mark",
    "--avoid": "stored arrangements are not drawn",
    "--show-config": _NO_PROFILES,
}


def _netviz_options(command: F) -> F:
    """Those that labproof lacks, and those that ask for what it does anyway."""
    moot = ("--no-style", "--no-annotations", "--no-bundle-links", "--no-avoid", "--strict")
    options = [
        *(refused(flag, reason, takes_value=True) for flag, reason in _REFUSED_OPTIONS.items()),
        *(refused(flag, reason) for flag, reason in _REFUSED_FLAGS.items()),
        *(click.option(flag, is_flag=True, hidden=True, expose_value=False) for flag in moot),
    ]
    return reduce(lambda decorated, option: option(decorated), options, command)


def _one_layer(context: click.Context, parameter: click.Parameter, layers: tuple[str, ...]) -> str:
    if len(layers) > 1:
        raise click.UsageError("--layer is given more than once; draw each layer by itself")
    if layers[0] in _OTHER_LAYERS:
        raise click.UsageError(f"--layer {layers[0]} is not supported; use {', '.join(_LAYERS)}")
    return layers[0]


@click.command("diff")
@side_options()
@click.option("--against", metavar="REF|DIR", help="Another name for --from.")
@click.option(
    "--plan",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Draw what this file from `plan -out` would make of the inventory.",
)
@target_option
@click.option(
    "-f", "--format", "picture", type=click.Choice(_FORMATS), default="dot", show_default=True
)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write to this file, not to stdout.")
@click.option(
    "--layer",
    type=click.Choice((*_LAYERS, *_OTHER_LAYERS)),
    metavar=f"[{'|'.join(_LAYERS)}]",
    multiple=True,
    default=["l1"],
    callback=_one_layer,
    help="Which view of the network to draw.  [default: l1]",
)
@click.option(
    "--context",
    "hops",
    type=click.IntRange(min=0),
    metavar="N",
    help="Draw only what is within N hops of a change.",
)
@click.option("--force", is_flag=True, help="Draw even a side that does not load.")
@click.option("--title", help="A caption.")
@click.option(
    "--rankdir",
    "direction",
    type=click.Choice(["TB", "LR", "BT", "RL"], case_sensitive=False),
    default="TB",
    help="The direction of the layout.  [default: tb]",
)
@click.option(
    "--routing",
    type=click.Choice(["spline", "orthogonal", "straight"]),
    default="spline",
    show_default=True,
    help="The shape of the links.",
)
@click.option("--show-ips/--no-show-ips", default=True, help="Print addresses.")
@click.option("--show-vlans/--no-show-vlans", default=True, help="Print VLANs.")
@click.option(
    "--max-addresses",
    type=click.IntRange(min=0),
    metavar="N",
    default=4,
    show_default=True,
    help="How many addresses a node spells out.",
)
@click.option("--group-by-namespace", is_flag=True, help="Put a frame around each folder.")
@click.option("--tooltips/--no-tooltips", default=True, help="List changed fields on hover.")
@click.option("--element-ids", is_flag=True, help="Give each part of an SVG an id from its name.")
@click.option(
    "--link-template",
    metavar="URL",
    help="Link each element to this URL, with {file}, {line}, {name}, {namespace} and {kind}.",
)
@_netviz_options
@click.pass_obj
def command(
    options: GlobalOptions,
    /,
    before: str | None,
    after: str | None,
    merge_base: bool,
    no_renames: bool,
    against: str | None,
    plan: Path | None,
    targets: tuple[str, ...],
    picture: str,
    output: Path | None,
    layer: str,
    hops: int | None,
    force: bool,
    **style: Any,
) -> None:
    """Draw a change: additions green, removals red and dashed, edits amber."""
    _check_sides(before, against, after, plan)
    if picture in ("png", "pdf") and output is None and sys.stdout.isatty():
        raise click.UsageError(f"{picture} is not for a terminal; name a file with -o")
    sides = open_sides(options, before if against is None else against, after, merge_base)
    from labproof_network.changeset import compare
    from labproof_network.changeset.apply import UnusablePlanError, planned_state
    from labproof_reviewer.network.drawing.diff import Diff
    from labproof_reviewer.network.drawing.style import Style

    base, head = load_both(options, sides, force)
    target = sides.head.origin
    if plan:
        try:
            head, target = planned_state(base, plan), target._replace(description=str(plan))
        except UnusablePlanError as error:
            raise NotComparableError(str(error)) from None
    changeset = compare(base, head, renames=not no_renames)
    diff = Diff((sides.base.origin, base), (target, head), changeset, layer, targets)
    write(diff.draw(picture, Style(**style), hops), output)
    for remark in diff.remarks:
        options.comment(remark)


def _check_sides(before: str | None, against: str | None, after: str | None, plan: Any) -> None:
    named = (before, against, after) != (None, None, None)
    if before is not None and against is not None:
        raise click.UsageError("--against and --from are the same side; give one of them")
    if plan and named:
        raise click.UsageError("--plan gives both sides; leave out --from, --against and --to")
    if not (plan or named):
        raise click.UsageError("there is nothing to compare with; give --from, --to or --plan")
