"""What each release made public is still there. Additions pass."""

import json

import click
import pytest
from pydantic import create_model

from tests.compatibility.surface import PARTS, commands, python
from tests.compatibility.surface.facts import breaks
from tests.compatibility.surface.schemas import fields


@pytest.mark.parametrize("part", PARTS)
def test_nothing_public_is_broken(release, part):
    recorded = json.loads((release / "surface" / f"{part}.json").read_text())
    assert recorded
    if found := breaks(recorded, PARTS[part]()):
        pytest.fail("\n".join([f"This breaks users of {release.name}:", *found]), pytrace=False)


def _model(read=False, **members):
    return fields("m", create_model("Model", **members).model_json_schema(), read=read)


def _flag(*names, **settings):
    return dict(
        commands._command("c", click.Command("c", params=[click.Option(names, **settings)]))
    )


def _function(function):
    return python._describe("f", function)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (_model(a=int), _model(a=int, b=(int, 0)), None),
        (_model(a=int), _model(a=(int | None, None)), None),
        (_model(a=int), _model(b=(int, 0)), "m > a: removed or renamed"),
        (_model(a=int), _model(a=int, b=int), "m > b: new and required; give it a default"),
        (_model(a=(int, 0)), _model(a=int), "m > a: was optional, and is required"),
        (_model(a=int), _model(a=str), "m > a: lost type integer; gained type string"),
        (_model(True, a=int), _model(True, a=int | None), "m > a: may also be type null"),
        (_flag("--all"), _flag("-a", "--all"), None),
        (_flag("-a", "--all"), _flag("--all"), "c > -a: removed or renamed"),
        (_flag("-a", envvar="A"), _flag("-a"), "c > -a: lost from $A"),
        (_flag("-a", type=click.Choice("x")), _flag("-a", type=click.Choice("xy")), None),
        (
            _flag("-a", type=click.Choice("xy")),
            _flag("-a", type=click.Choice("x")),
            "c > -a: lost choice y",
        ),
        (
            _flag("-a"),
            _flag("-a", is_flag=True),
            "c > -a: lost takes a value; gained takes no value",
        ),
        (_function(lambda a: 0), _function(lambda a, b=1: 0), None),
        (
            _function(lambda a: 0),
            _function(lambda a, b: 0),
            "f > b: new and required; give it a default",
        ),
        (_function(lambda a: 0), _function(lambda *, a: 0), "f > a: lost position 1"),
    ],
)
def test_a_break_is_named_and_an_addition_passes(before, after, message):
    found = breaks(before, after)
    assert message in found if message else not found
