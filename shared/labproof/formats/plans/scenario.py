"""The reader of Markdown scenarios, in which each step must exit 0."""

import re
from collections.abc import Sequence
from itertools import takewhile

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from labproof.formats.actions import Action, Prose, Shell
from labproof.formats.models import parse_model
from labproof.formats.plan import DEFAULT_TIMEOUT
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Draft, Line
from labproof.formats.plans.outline import Code, Section, split_label
from labproof.formats.plans.sections import code_action, labels, scripts, step_sections
from labproof.formats.plans.yaml_schema.values import Duration
from labproof.formats.yaml import load_document

_NO_DEVICES = "a scenario runs on the executor's host; for a device, write a test plan"


class _Tools(BaseModel):
    model_config = ConfigDict(extra="forbid")

    required: list[str] | None = None
    optional: list[str] | None = None


class _FrontMatter(BaseModel):
    name: str = ""
    description: str | None = None
    version: str = "1"
    tags: JsonValue = None
    timeout: Duration = DEFAULT_TIMEOUT
    tools: _Tools | None = Field(default_factory=_Tools)


def read_scenario(front: str, sections: Sequence[Section], context: Context) -> Draft:
    matter = _front_matter(front, context)
    _refuse_devices(sections, context)
    tools = matter.tools or _Tools()
    required = tools.required or []
    draft = Draft(context, matter.name, matter.description or "")
    tags = matter.tags if isinstance(matter.tags, list) else [matter.tags]
    draft.tags = [str(tag) for tag in tags if tag is not None]
    for id, code in scripts(sections):
        action = Shell(command=code.text, exports=id.startswith("SETUP"))
        draft.add(id, code.number, action, timeout=matter.timeout, tools=required)
    for (id, description), section in step_sections(sections, context):
        named = re.findall(r"\(([^()]+)\)$", description)
        if optional := [tool for tool in named if tool in (tools.optional or [])]:
            draft.optional.append(id)
        draft.add(
            id,
            section.number,
            _action(section.body, description),
            description=description,
            timeout=matter.timeout,
            tools=[*required, *optional],
            assertions=[Line("exit_code EQUALS 0", section.number)],
        )
    return draft


def _refuse_devices(sections: Sequence[Section], context: Context) -> None:
    """To pass over the line would run a device's commands here."""
    for section in sections:
        if labels(section) & {"device", "devices"}:
            raise context.error(section.number, _NO_DEVICES)


def _front_matter(front: str, context: Context) -> _FrontMatter:
    if not front:
        return _FrontMatter()
    document = load_document(front, context.source)
    matter = parse_model(_FrontMatter, document)
    if "device" in document.data:
        raise document.error(["device"], _NO_DEVICES)
    if matter.version.partition(".")[0] not in ("0", "1"):
        raise document.error(["version"], f"labproof reads version 1.x, not {matter.version}")
    return matter


def _action(body: Sequence[Line | Code], description: str) -> Action:
    """What follows **Expect** shows a result, and is not for running."""
    before = list(takewhile(lambda part: not _is_expectation(part), body))
    if blocks := [part for part in before if isinstance(part, Code)]:
        return code_action(blocks)
    text = " ".join(part.text for part in before) or description
    return Prose(text=text, reason="the step has no fenced code block")


def _is_expectation(part: Line | Code) -> bool:
    label = split_label(part.text) if isinstance(part, Line) else None
    return label is not None and label[0].startswith("expect")
