"""Plain columns, which a script can cut as well as a person can read."""

import json
from collections.abc import Sequence

import click

from labproof.formats.plaintext import one_line


def show_table(header: Sequence[str], rows: Sequence[Sequence[str | None]]) -> None:
    cells = [header, *([one_line(cell or "-") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        click.echo(click.style(line, bold=True) if row is header else line)


def show_json(value: object) -> None:
    click.echo(json.dumps(value))
