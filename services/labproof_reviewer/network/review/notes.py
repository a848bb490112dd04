"""What a reader must know of how a review was made, for the comment and the dashboard alike."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from labproof.formats import markdown
from labproof.formats.plaintext import counted, first_few
from labproof_network.forwarding.dataplane.difference import MANY_ROUTERS
from labproof_network.sources.labels import INFERRED
from labproof_reviewer.network.impact.unsupported import unsupported_devices
from labproof_reviewer.network.review.engine import Review


class Markup(NamedTuple):
    code: Callable[[str], str]
    strong: Callable[[str], str]
    warning: str
    most_files: int | None


MARKDOWN = Markup(markdown.code, "**{}**".format, "⚠️ ", 5)
PLAIN = Markup(str, str, "", None)

SKIPPED_FLOWS = "Some traffic of the routers themselves was not analysed"


def notes(review: Review, markup: Markup) -> Iterator[str]:
    settings, head = review.settings, review.head.inventory
    code, strong, warning, most_files = markup
    if head.errors:
        yield (
            f"{strong('The head does not load')} ({counted(len(head.errors), 'error')}). "
            "A rejected document would look like a deletion, so there is no changeset and no "
            "drawing until it is mended."
        )
    elif review.broken:
        lack = "no device" if head.files else "no YAML file"
        yield f"The head has {strong(lack)} to review. Is the inventory's folder the right one?"
    if review.base_absent:
        yield f"There is {strong('no inventory on the base')}, so every finding is new."
    elif (errors := review.base.inventory.errors) and not review.broken:
        yield (
            f"{warning}The base does not load ({counted(len(errors), 'error')}). "
            "Whatever its rejected documents declared is counted as an addition."
        )
    if inferred := sum(INFERRED in cable.metadata.labels for cable in head.cables):
        yield f"Links that no file gives are inferred from shared subnets ({inferred:,})."
    if unread := unsupported_devices(head):
        files = first_few([code(device.file) for device in unread], most_files or len(unread))
        yield f"{warning}{strong('Unsupported')}, and so left out of the analysis: {files}."
    if settings.behind:
        behind = f"{counted(settings.behind, 'commit')} behind"
        yield (
            f"{warning}This branch is {strong(behind)} {code(settings.base_name)}, so what was "
            "done there since shows as undone here. Update the branch, or review it against the "
            f"merge base with {code('--merge-base')}."
        )


def why_flows_were_skipped(markup: Markup) -> str:
    return (
        f"The network has over {MANY_ROUTERS} routers. This change can affect what they send "
        "themselves, or what is sent to the links between them, and those flows were not all "
        "followed. Traffic between hosts was. To have one of them checked, state it in a "
        f"{markup.code('reachable')} assertion, or run {markup.code('labproof trace')}."
    )
