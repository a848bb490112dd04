"""`labproof events`: the bus from a shell, with the flags of wicked-bus."""

from typing import Any

import click

from labproof_cli.global_options import F
from labproof_cli.options import always_remote_option

_cursor_option = click.option("--cursor-id", required=True, help="A cursor that `status` lists.")
_letter_option = click.option("--dl-id", type=int, required=True, help="The dead letter.")


def _common_options(function: F) -> F:
    """As in wicked-bus, --json may stand before or after the command's name."""

    def note(context: click.Context, _parameter: click.Parameter, given: bool) -> None:
        context.meta["json"] = given or context.meta.get("json", False)

    text = "Print whole envelopes, one a line. The other commands always print JSON."
    option = click.option("--json", is_flag=True, expose_value=False, callback=note, help=text)
    return option(always_remote_option(function))


@click.group("events")
@_common_options
def command() -> None:
    """Publish and follow events, move cursors, and look after dead letters."""


@command.command()
@click.option("--type", "event_type", required=True, help="Such as wicked.deploy.finished.")
@click.option("--domain", required=True, help="Who speaks.")
@click.option("--subdomain", default="", help="An area of the domain.")
@click.option("--payload", default="{}", help="A JSON object, or @FILE.")
@click.option("--metadata", help="A JSON object, or @FILE.")
@click.option("--schema-version", default="1.0.0", help="Of the payload: 1.x.y.")
@click.option("--idempotency-key", help="The same key twice is one event.")
@click.option("--ttl-hours", type=click.FloatRange(0, 1e6), help="Subscribers skip it after this.")
@click.option("--correlation-id", envvar="WICKED_BUS_CORRELATION_ID", help="Answers carry it.")
@click.option("--parent-event-id", envvar="WICKED_BUS_PARENT_EVENT_ID", type=int, help="Its cause.")
@click.option("--producer-id", envvar="WICKED_BUS_PRODUCER_ID", help="Who sends it.")
@_common_options
def emit(**fields: Any) -> None:
    """Publish one event, and print its id."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.emit, subcommands.make_event(**fields))


@command.command()
@click.option("--filter", "wanted", help="A type, wicked.noun.* or *, with an optional @domain.")
@click.option("--plugin", help="A name to remember the position under, for this filter.")
@click.option("--cursor-id", help="Go on from this cursor. With --plugin, make it if it is new.")
@click.option(
    "--cursor-init",
    type=click.Choice(["oldest", "latest"]),
    help="Where a new cursor starts.  [default: latest]",
)
@click.option("--no-ack", is_flag=True, help="Leave the cursor where it is.")
@click.option("--limit", type=click.IntRange(1), help="End after this many events.")
@click.option("--poll-interval-ms", type=int, hidden=True, expose_value=False)
@click.option("--batch-size", type=int, hidden=True, expose_value=False)
@_common_options
@click.pass_context
def subscribe(context: click.Context, /, **options: Any) -> None:
    """Print events as they happen."""
    from labproof_cli.events.subscriber import Subscriber

    Subscriber(as_json=context.meta["json"], **options).run()


@command.command()
@_cursor_option
@click.option("--last-event-id", type=click.IntRange(0), required=True, help="The last one read.")
@_common_options
def ack(cursor_id: str, last_event_id: int) -> None:
    """Move a cursor past an event, after `subscribe --no-ack`."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.ack, cursor_id, last_event_id)


@command.command()
@_cursor_option
@click.option("--from-event-id", type=click.IntRange(1), required=True, help="The next to read.")
@_common_options
def replay(cursor_id: str, from_event_id: int) -> None:
    """Set a cursor back, so that its subscriber reads events again."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.replay, cursor_id, from_event_id)


@command.command()
@_cursor_option
@_common_options
def deregister(cursor_id: str) -> None:
    """Remove a cursor."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.deregister, cursor_id)


@command.group(invoke_without_command=True)
@_common_options
@click.pass_context
def dlq(context: click.Context) -> None:
    """Requests that a service rejected or gave up on."""
    if not context.invoked_subcommand:
        context.invoke(list_letters)


@dlq.command("list")
@click.option("--plugin", default=None, help="Only this service's.")
@click.option("--cursor-id", default=None, help="Only this queue's.")
@click.option("--limit", type=click.IntRange(1, 200), default=100, show_default=True)
@_common_options
def list_letters(plugin: str | None, cursor_id: str | None, limit: int) -> None:
    """List dead letters, newest first."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.list_letters, plugin, cursor_id, limit)


@dlq.command("replay")
@_letter_option
@click.option("--dry-run", is_flag=True, help="Show it, and do nothing.")
@_common_options
def replay_letter(dl_id: int, dry_run: bool) -> None:
    """Give a dead letter back to its service."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.replay_letter, dl_id, dry_run)


@dlq.command("drop")
@_letter_option
@click.option("--dry-run", is_flag=True, help="Show it, and do nothing.")
@_common_options
def drop_letter(dl_id: int, dry_run: bool) -> None:
    """Remove a dead letter."""
    from labproof_cli.events import subcommands

    subcommands.report(subcommands.drop_letter, dl_id, dry_run)
