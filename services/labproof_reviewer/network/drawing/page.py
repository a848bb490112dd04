"""The drawing and the list of changes as one HTML file, which loads and runs nothing."""

from collections.abc import Iterator
from html import escape

from labproof.formats.plaintext import one_line
from labproof_network.changeset import ABSENT, Change, Changeset, address_of
from labproof_reviewer.network.changeset_output import flow, tally
from labproof_reviewer.network.drawing.style import COLOURS, SIGILS

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; margin: 2rem; color: #1f2328; background: #fff }}
figure {{ margin: 1rem 0; border: 1px solid #d1d9e0; overflow: auto; text-align: center }}
#fit:checked ~ figure svg {{ max-width: 100%; height: auto }}
.key {{ padding: .15rem .6rem; margin-right: .4rem; border: 2px solid; border-radius: 5px }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #d1d9e0; padding: .3rem .7rem; text-align: left; vertical-align: top }}
td {{ font: 13px/1.5 ui-monospace, monospace; overflow-wrap: anywhere }}
</style>
<h1>{title}</h1>
<p>{tally}</p>
{legend}
<input type="checkbox" id="fit" checked><label for="fit">Fit to the window</label>
<figure>{svg}</figure>
<table>
<tr><th>Action</th><th>Element</th><th>Field</th><th>Before</th><th>After</th></tr>
{rows}
</table>
</html>
"""


def as_html(svg: str, changeset: Changeset, title: str) -> str:
    rows = (row for change in changeset.changes for row in _rows(change))
    return _PAGE.format(
        title=escape(one_line(title)),
        tally=escape(tally(changeset)),
        legend="".join(_legend()),
        svg=svg[svg.index("<svg") :],
        rows="\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows),
    )


def _legend() -> Iterator[str]:
    for mark, sigil in SIGILS.items():
        colours = COLOURS[mark]
        paint = f"background: {colours.fill}; border-color: {colours.stroke}; color: {colours.text}"
        yield f'<span class="key" style="{paint}">{sigil}{mark}</span>'


def _rows(change: Change) -> Iterator[tuple[object, ...]]:
    address = address_of(change.element)
    if change.action == "rename":
        yield change.action, address, "name", change.address, address
    elif change.action == "update":
        yield from ((change.action, address, f.path, f.before, f.after) for f in change.fields)
    else:
        yield change.action, address, ABSENT, ABSENT, ABSENT


def _cell(value: object) -> str:
    return f"<td>{'' if value is ABSENT else escape(one_line(flow(value)))}</td>"
