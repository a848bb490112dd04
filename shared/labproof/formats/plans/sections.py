"""The parts that both Markdown formats have: steps, Setup, Cleanup and fenced commands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from labproof.formats.actions import Action, Prose, Shell
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Line
from labproof.formats.plans.outline import Code, Section, StepHeading, split_label

_SCRIPTS = {"setup": "SETUP", "set up": "SETUP"}
_SCRIPTS |= dict.fromkeys(("cleanup", "clean up", "teardown"), "CLEANUP")


def step_sections(
    sections: Sequence[Section], context: Context
) -> list[tuple[StepHeading, Section]]:
    """Each step, with its subsections folded into it as labelled parts."""
    steps: list[tuple[StepHeading, Section]] = []
    current: Section | None = None
    for section in sections:
        if heading := section.step:
            current = replace(section, body=list(section.body))
            steps.append((heading, current))
        elif section.topic in _SCRIPTS:
            current = None
        elif current and section.level > current.level:
            current.body += [Line(f"**{section.topic}**:", section.number), *section.body]
        elif _is_like_a_step(section):
            problem = "this looks like a step; give it a heading like '### STEP-1: ...'"
            raise context.error(section.number, problem)
        else:
            current = None
    return steps


def labels(section: Section) -> set[str]:
    halves = (split_label(part.text) for part in section.body if isinstance(part, Line))
    return {half[0] for half in halves if half}


def scripts(sections: Sequence[Section]) -> Iterator[tuple[str, Code]]:
    """Each shell block under Setup or Cleanup, with the id of the step that it becomes."""
    counts = dict.fromkeys(_SCRIPTS.values(), 0)
    prefix, level = None, 0
    for section in sections:
        if section.level <= level or not prefix:
            prefix, level = _SCRIPTS.get(section.topic), section.level
        for part in section.body:
            if prefix and not section.step and isinstance(part, Code) and part.is_shell:
                counts[prefix] += 1
                yield f"{prefix}-{counts[prefix]}", part


def code_action(blocks: Sequence[Code]) -> Action:
    """Fenced blocks as one action, which exits 0 only if each of them does."""
    if foreign := next((block for block in blocks if not block.is_shell), None):
        reason = f"the block is {foreign.language}, and only shell blocks are run"
        return Prose(text=foreign.text, reason=reason)
    if not all(block.text.strip() for block in blocks):
        return Prose(text="", reason="the code block is empty")
    if len(blocks) == 1:
        return Shell(command=blocks[0].text)
    return Shell(command=" && ".join(f"{{\n{block.text}\n}}" for block in blocks))


def _is_like_a_step(section: Section) -> bool:
    return not labels(section).isdisjoint(("action", "check", "assertions", "assert", "expect"))
