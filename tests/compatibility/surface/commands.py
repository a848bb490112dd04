"""Commands, flags, environment variables and entry points."""

import re
from importlib.metadata import EntryPoints, distribution
from pathlib import Path
from unittest.mock import patch

import click
from click.testing import CliRunner

from tests.compatibility.surface import product
from tests.compatibility.surface.facts import REQUIRED, path
from tests.compatibility.surface.python import sample_device

_TYPES = {"integer": "whole number", "float": "number"}


def _main():
    return distribution("labproof").entry_points["labproof"].load()


def commands():
    return dict(_command("labproof", _main()))


def _command(name, command):
    context = click.Context(command, **command.context_settings)
    yield name, set()
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for number, argument in enumerate(arguments, 1):
        yield path(name, f"argument {number}"), set(_traits(argument))
    for option in command.get_params(context):
        # A hidden option is one that is only there to be refused.
        if isinstance(option, click.Option) and not option.hidden:
            flags = [*option.opts, *option.secondary_opts]
            shape = "takes no value" if option.is_flag or option.count else "takes a value"
            traits = {shape, *_traits(option)}
            for flag in flags:
                yield path(name, flag), traits | {f"also {f}" for f in flags if f != flag}
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            yield from _command(path(name, word), command.get_command(context, word))


def _traits(parameter):
    if parameter.required:
        yield REQUIRED
    if parameter.multiple or parameter.nargs == -1:
        yield "may repeat"
    if parameter.nargs > 1:
        yield f"takes {parameter.nargs} values"
    variables = parameter.envvar or ()
    yield from (f"from ${v}" for v in ([variables] if isinstance(variables, str) else variables))
    yield from (f"choice {choice}" for choice in getattr(parameter.type, "choices", ()))
    if (kind := _TYPES.get(parameter.type.name.split()[0])) and not getattr(parameter, "count", 0):
        yield from {"type whole number", f"type {kind}"}


def variables():
    sources = "".join(Path(module.__file__).read_text() for module in product.modules())
    return {f"${name}": set() for name in re.findall(r'"((?:LABPROOF|WICKED)_\w+)"', sources)}


def entry_points():
    points = distribution("labproof").entry_points
    offered = {
        f"entry point {point.group}: {point.name}": set() for point in points if point.load()
    }
    with patch.object(EntryPoints, "select", autospec=True, side_effect=EntryPoints.select) as spy:
        sample_device()
        CliRunner().invoke(_main(), ["fuzz", "check-target", "absent"], catch_exceptions=False)
    groups = {call.kwargs.get("group", "") for call in spy.call_args_list}
    return offered | {f"entry points of {g}": set() for g in groups if g.startswith("labproof")}
