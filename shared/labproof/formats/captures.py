"""Values that a step takes from its evidence, for later steps to read as `${{ NAME }}`.

The executor and the reviewer each take them from the step's record, so the reviewer does not rely
on what the executor made of it.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from labproof.formats.actions import Power
from labproof.formats.assertions import FIELDS, SCALAR_FIELDS, Extraction
from labproof.formats.evidence import FIRST_REDIRECT, Artifact, Item, StepRecord
from labproof.formats.limits import MAX_CAPTURED_CHARACTERS
from labproof.formats.patterns import search
from labproof.formats.plan import Step
from labproof.formats.terminal import visible, without_colours

ReadArtifact = Callable[[Artifact], Awaitable[bytes | None]]


class Captured(NamedTuple):
    text: str = ""
    is_json_text: bool = False
    """It was a string in JSON, so it stays one even if it looks like a number."""
    problem: str | None = None
    """Why there is no value."""


@dataclass
class CapturedValues:
    """What the steps so far have captured: by name, and then by the device that gave it."""

    read: ReadArtifact
    _values: dict[str, dict[str | None, Captured]] = field(default_factory=dict)

    async def take(self, step: Step, record: StepRecord | None) -> list[str]:
        """Capture the step's values, and say which could not be."""
        problems = []
        for name, extraction in step.captures.items():
            items = record.items(extraction.item) if record else []
            found = self._values[name] = {}
            present: Sequence[Item | None] = [item for item in items if not item.skipped] or items
            for item in present or [None]:
                device = item.device if item else None
                try:
                    found[device] = await self._extract(step, extraction, item)
                except ValueError as error:
                    where = f" on {device}" if device else ""
                    problems.append(f"{name} was not captured{where} by {step.id}: {error}")
                    found[device] = Captured(problem=problems[-1])
        return problems

    def among(self, names: Iterable[str], device: str | None) -> dict[str, Captured]:
        """The values of those names that are captured ones. A device reads its own, if it has one.

        Raises `ValueError` if one of them has no value there.
        """
        return {name: self._one(name, device) for name in names if name in self._values}

    def _one(self, name: str, device: str | None) -> Captured:
        found = self._values[name]
        if device not in found and len(found) > 1:
            here = device or "the executor's host"
            raise ValueError(f"{name} has a value for each of {len(found)} devices, but not {here}")
        value = found.get(device) or next(iter(found.values()))
        if value.problem:
            raise ValueError(value.problem)
        return value

    async def _extract(self, step: Step, extraction: Extraction, item: Item | None) -> Captured:
        if item is None:
            raise ValueError("there is no sound record of it")
        if doubt := _doubt(step, extraction.field, item):
            raise ValueError(doubt)
        text = await self._text(extraction.field, item)
        try:
            value = await asyncio.to_thread(_narrow, text, extraction)
        except TimeoutError:
            raise ValueError("the regular expression ran out of time") from None
        if not value.text.strip():
            raise ValueError(f"{extraction.path or extraction.field} is empty")
        if len(value.text) > MAX_CAPTURED_CHARACTERS:
            raise ValueError(f"it is over the limit of {MAX_CAPTURED_CHARACTERS:,} characters")
        if extraction.field in item.masked and "*" in value.text:
            raise ValueError("it has a masked secret in it")
        if "\0" in value.text or (item.artifacts and "\ufffd" in value.text):
            raise ValueError("it is not text")
        return value

    async def _text(self, name: str, item: Item) -> str:
        value = getattr(item, name)
        if artifact := item.artifacts.get(name):
            data = await self.read(artifact)
            value = None if data is None else data.decode(errors="replace")
        if value is None:
            raise ValueError(f"{name} was not recorded")
        if name in ("stdout", "stderr"):
            return visible(value) if item.from_console else without_colours(value)
        return value if isinstance(value, str) else json.dumps(value)


def _doubt(step: Step, name: str, item: Item) -> str | None:
    """Why the field may not hold the answer that was asked for."""
    if item.skipped or (item.error and getattr(item, name) is None):
        return item.skipped or item.error
    if name in SCALAR_FIELDS:
        return None
    if item.error or name in item.truncated:
        return item.error or f"{name} was truncated"
    if item.left_open:
        return "a background job still holds the output"
    if "stdout" in FIELDS[item.type] and name != "stderr" and item.exit_code != 0:
        return f"the command exited {item.exit_code}; if that is expected, end it with || true"
    if name == "body" and (item.status_code or FIRST_REDIRECT) >= FIRST_REDIRECT:
        return f"the answer is HTTP {item.status_code}"
    if isinstance(step.action, Power) and item.stdout == "unknown":
        return "the outlet's state could not be read"
    return None


def _narrow(text: str, extraction: Extraction) -> Captured:
    value = _at_path(text, extraction.path) if extraction.path else Captured(text.rstrip("\r\n"))
    if not extraction.pattern:
        return value
    if not (match := search(extraction.pattern, value.text)):
        raise ValueError(f"nothing matches /{extraction.pattern}/")
    return Captured((match[1 if match.re.groups else 0] or "").rstrip("\r\n"))


def _at_path(text: str, path: str) -> Captured:
    from labproof.formats import jsonpaths  # slow to import, and often not needed

    try:
        values = jsonpaths.select(path, orjson.loads(text.removeprefix("\ufeff")))
    except orjson.JSONDecodeError as error:
        raise ValueError(f"the text is not JSON ({error.msg})") from None
    if len(values) > 1:
        raise ValueError(f"{path} selects {len(values):,} values, not one")
    if not values or values[0] is None:
        raise ValueError(f"there is nothing at {path}")
    if isinstance(values[0], str):
        return Captured(values[0], is_json_text=True)
    return Captured(orjson.dumps(values[0]).decode())
