"""Tells the two Markdown formats apart."""

import re

from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Draft
from labproof.formats.plans.markdown_plan import read_test_plan
from labproof.formats.plans.outline import outline
from labproof.formats.plans.scenario import read_scenario
from labproof.formats.plans.sections import labels

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n.*?\n(?=(?:---|\.\.\.)[ \t]*$)", re.DOTALL | re.MULTILINE
)


def read_markdown_plan(text: str, context: Context) -> Draft:
    match = _FRONT_MATTER.match(text)
    front = match[0] if match else ""
    # Blank lines stand in for the front matter, so that line numbers hold.
    sections = outline("\n" * front.count("\n") + text[len(front) :])
    steps = [section for section in sections if section.step]
    if not any(section.step and section.step.id.startswith("STEP") for section in steps):
        raise context.error(None, "there are no steps; each has a heading like '### STEP-1: ...'")
    used = {label for section in steps for label in labels(section)}
    if used & {"action", "assertions", "assert"} or not (front or "expect" in used):
        return read_test_plan(sections, context)
    return read_scenario(front, sections, context)
