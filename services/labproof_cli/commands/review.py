"""`labproof review`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import click

from labproof_cli.comparison import OUTPUT_FILE, open_sides, side_options, write
from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import remote_option

if TYPE_CHECKING:
    from labproof_cli.sides import Sides

_Summary = Mapping[str, Any]
_Outcome = tuple[_Summary, Mapping[str, str | bytes | None]]
"""The summary, and the documents that were asked for, by name."""

_FAILS: Mapping[str, Callable[[_Summary], bool]] = {
    "new-errors": lambda summary: summary["broken"] or summary["new"]["error"] > 0,
    "new-findings": lambda summary: summary["broken"] or summary["new"]["total"] > 0,
    "changes": lambda summary: summary["broken"] or summary["changed"],
    "never": lambda summary: False,
}
_LABELLED = re.compile(r"([^=/:?]+)=(.*)", re.DOTALL)


@click.command("review")
@side_options(base_required=True)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the comment here, not to stdout.")
@click.option("--plan-out", type=OUTPUT_FILE, help="Also write the changeset, as `plan --json`.")
@click.option("--summary-out", type=OUTPUT_FILE, help="Also write the verdict and counts as JSON.")
@click.option("--sarif-out", type=OUTPUT_FILE, help="Also write the head's findings as SARIF.")
@click.option(
    "--diagram",
    "diagram_files",
    metavar="[LABEL=]PATH",
    multiple=True,
    help="A picture from `labproof diff`, to be linked through --artifact-url. Repeatable.",
)
@click.option(
    "--diagram-url",
    "diagram_urls",
    metavar="[LABEL=]URL",
    multiple=True,
    help="A picture that a browser can fetch, to be embedded. Repeatable.",
)
@click.option("--artifact-url", metavar="URL", help="Where the run's files can be downloaded.")
@click.option("--artifact-name", metavar="NAME", help="What that bundle of files is called.")
@click.option("--repository-url", metavar="URL", help="With --head-sha, links findings to lines.")
@click.option("--head-sha", metavar="SHA", help="The head's commit, for those links.")
@click.option(
    "--rules-url",
    metavar="URL",
    envvar="LABPROOF_RULES_URL",
    help="A copy of `labproof rules --markdown`, for the rules to link to.",
)
@click.option("--title", help="The comment's heading, and the key of its sticky marker.")
@click.option("--strict", is_flag=True, help="Count every warning as an error, on both sides.")
@click.option(
    "--disable", metavar="RULE", multiple=True, help="Silence a rule on both sides. Repeatable."
)
@click.option("--no-impact", is_flag=True, help="Leave out the impact rules, LP001 to LP012.")
@click.option(
    "--max-changes",
    type=click.IntRange(min=1),
    metavar="N",
    default=40,
    show_default=True,
    help="How many changes the comment lists.",
)
@click.option(
    "--max-findings",
    type=click.IntRange(min=1),
    metavar="N",
    default=25,
    show_default=True,
    help="How many rows of new findings it lists.",
)
@click.option(
    "--fail-on",
    type=click.Choice(list(_FAILS)),
    default="new-errors",
    show_default=True,
    help="What exits 1. So does a head that does not load, unless this is never.",
)
@remote_option
@click.pass_obj
def command(
    options: GlobalOptions,
    /,
    before: str,
    after: str | None,
    merge_base: bool,
    output: Path | None,
    plan_out: Path | None,
    summary_out: Path | None,
    sarif_out: Path | None,
    diagram_files: Sequence[str],
    diagram_urls: Sequence[str],
    no_renames: bool,
    no_impact: bool,
    fail_on: str,
    remote: bool,
    **settings: Any,
) -> None:
    """Write up what a change does to the network, as a pull-request comment.

    Only the problems that the change brings can fail it.
    """
    diagrams = _diagrams(diagram_files, diagram_urls)
    settings |= {"renames": not no_renames, "impact": not no_impact, "diagrams": diagrams}
    sides = open_sides(options, before, after, merge_base)
    if sides.head.origin.kind == "tree" and "GITHUB_EVENT_NAME" in os.environ:
        from labproof_cli.pull_requests import check_checkout

        check_checkout(options.inventory, os.environ)
    from labproof_reviewer.network.changeset_output import as_json

    side_files = {"plan": plan_out, "sarif": sarif_out}
    files = {"comment": output} | {name: path for name, path in side_files.items() if path}
    if remote:
        summary, documents = _review_remotely(options, sides, settings, list(files))
    else:
        summary, documents = _review_locally(sides, settings, list(files))
    for name, path in files.items():
        if (document := documents[name]) is not None:
            write(document, path)
    if summary_out:
        write(as_json(summary), summary_out)
    options.comment(
        f"review: {summary['verdict']} (changes: {summary['changes']}, "
        f"new findings: {summary['new']['total']})"
    )
    raise SystemExit(1 if _FAILS[fail_on](summary) else 0)


def _review_locally(sides: "Sides", settings: Mapping[str, Any], wanted: Sequence[str]) -> _Outcome:
    from labproof_network.inventory import ParseCache
    from labproof_reviewer.network.review.documents import Documents
    from labproof_reviewer.network.review.engine import Snapshot, review
    from labproof_reviewer.network.review.settings import Settings

    # The head goes first: it is usually on disk, and leaves git few files to read.
    cache = ParseCache()
    head = Snapshot(sides.head.tree, cache)
    base = None if sides.base.is_absent else Snapshot(sides.base.tree, cache)
    result = review(base, head, Settings(**sides.context, **settings))
    documents = Documents(result)
    writers = {"comment": documents.comment, "plan": documents.plan, "sarif": documents.sarif}
    return result.summary, {name: writers[name]() for name in wanted}


def _review_remotely(
    options: GlobalOptions, sides: "Sides", settings: Mapping[str, Any], wanted: Sequence[str]
) -> _Outcome:
    import asyncio

    from labproof import dashboard
    from labproof.client import Client
    from labproof.events.review import ReviewCompleted
    from labproof.formats.markdown import link
    from labproof_cli.origin import origin_of

    kind, name = sides.head.origin
    checkout = Path(name) if kind == "folder" else options.inventory
    origin = origin_of(checkout, os.environ, name if kind == "git" else "HEAD")

    async def ask() -> _Outcome:
        async with Client.connect() as client:
            request = await sides.request(client.blobs, **settings)
            done = await client.ask(request.model_copy(update={"origin": origin}), ReviewCompleted)
            digests = {"comment": done.comment, "plan": done.plan, "sarif": done.sarif}
            documents: dict[str, bytes | None] = dict.fromkeys(wanted)
            for name in wanted:
                if digest := digests[name]:
                    [documents[name]] = await client.blobs.get_blobs([digest])
            if url := dashboard.page_url(f"reviews/{done.review_id}", dashboard.address()):
                options.comment(f"see it at {url}")
                footer = f"\n{link('The whole review, in the dashboard', url)}\n"
                documents["comment"] = (documents["comment"] or b"") + footer.encode()
            return done.summary.model_dump(by_alias=True), documents

    return asyncio.run(ask())


def _diagrams(files: Sequence[str], urls: Sequence[str]) -> list[dict[str, str | None]]:
    """A file and a URL with one label are one picture."""
    linked = dict(_labelled(value, "--diagram") for value in files)
    embedded = [_labelled(value, "--diagram-url") for value in urls]
    unpublished = [(label, None) for label in linked if label not in dict(embedded)]
    return [{"label": label, "url": url} for label, url in chain(unpublished, embedded)]


def _labelled(value: str, flag: str) -> tuple[str, str]:
    label, place = match.groups() if (match := _LABELLED.fullmatch(value)) else ("", value)
    if not place.strip():
        raise click.UsageError(f"{flag} is empty; give the picture's place, or leave it out")
    suffix = PurePosixPath(re.split("[?#]", place)[0]).suffix
    return label or suffix.lstrip(".").upper() or "diagram", place
