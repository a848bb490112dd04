"""What the user typed for a target and its settings."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from labproof.errors import InputError
from labproof.events.fuzz import Settings
from labproof.formats.models import explain
from labproof_fuzzer.targets.catalog import command_for, is_program

_PROGRAM = "program."


def name_of(target: str) -> str:
    """Records and traces hold only a name, so that opening one never runs a command."""
    if not is_program(target):
        return target
    return _PROGRAM + re.sub(r"[^A-Za-z0-9._-]", "_", Path(command_for(target)[-1]).name)[:100]


def require_installed(name: str) -> str:
    """The target of a record or a trace."""
    if name.startswith(_PROGRAM) or is_program(name):
        raise InputError(f"the target {name!r} was a command; give it again with --target")
    return name


def settings_for(target: str, options: dict[str, Any]) -> Settings:
    try:
        return Settings(target=name_of(target), **options)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from None
