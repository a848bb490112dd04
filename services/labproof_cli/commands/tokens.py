"""`labproof tokens`."""

import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

import click

from labproof import roles
from labproof_cli.options import always_remote_option

if TYPE_CHECKING:
    from labproof.ports import UserBus
    from labproof.tokens import TokenInfo

T = TypeVar("T")

_PATIENCE = 10


def _check_name(ctx: click.Context, param: click.Parameter, value: str) -> str:
    from labproof.tokens import NAME_PATTERN, Credential

    if Credential.of(value):
        raise click.BadParameter("that is a token; give its name, as `labproof tokens list` does")
    if not re.fullmatch(NAME_PATTERN, value):
        raise click.BadParameter(
            f"{value!r} cannot name a token; use up to 64 letters, digits and . _ @ -, "
            "starting with a letter or digit"
        )
    return value


_name_argument = click.argument("name", callback=_check_name)


@click.group("tokens")
def command() -> None:
    """Named tokens for people and pipelines. Only an operator manages them."""


@command.command()
@_name_argument
@click.option("--role", required=True, type=click.Choice(roles.USERS), help="What it may do.")
@always_remote_option
def add(name: str, role: str) -> None:
    """Make a token and print it. Only its hash is stored, so it cannot be shown again."""
    from labproof import tokens
    from labproof.ids import digest_of

    token = tokens.new_token(name)
    new = tokens.NewToken.model_validate(
        {"name": name, "role": role, "digest": digest_of(token.encode())}
    )
    _with_services(lambda bus: tokens.ADD(bus, new, patience=_PATIENCE))
    click.echo(token)


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each.")
@always_remote_option
def list_tokens(as_json: bool) -> None:
    """List the named tokens that work."""
    from labproof_cli.lab.tables import show_table

    found = _with_services(_all_tokens)
    if as_json:
        for token in found:
            click.echo(token.model_dump_json(exclude_none=True))
    elif found:
        show_table(("NAME", "ROLE", "ADDED (UTC)", "BY"), [*map(_row, found)])
    else:
        click.echo("No named tokens.")


@command.command()
@_name_argument
@always_remote_option
def revoke(name: str) -> None:
    """Stop a token from working. What it has already started goes on."""
    from labproof import tokens

    _with_services(lambda bus: tokens.REVOKE(bus, tokens.TokenName(name=name), patience=_PATIENCE))
    click.echo(f"The token {name} is revoked.")


async def _all_tokens(bus: "UserBus") -> list["TokenInfo"]:
    from labproof import tokens

    found, after = list[tokens.TokenInfo](), ""
    while True:
        page = await tokens.LIST(bus, tokens.ListTokens(after=after), patience=_PATIENCE)
        found += page.tokens
        if not (after := page.next or ""):
            return found


def _row(token: "TokenInfo") -> list[str]:
    added = datetime.fromtimestamp(token.created_at / 1000, UTC)
    return [token.name, token.role, f"{added:%Y-%m-%d %H:%M:%S}", token.created_by]


def _with_services(ask: Callable[["UserBus"], Awaitable[T]]) -> T:
    import asyncio

    from labproof.client import Client

    async def connected() -> T:
        async with Client.connect() as client:
            return await ask(client.bus)

    return asyncio.run(connected())
