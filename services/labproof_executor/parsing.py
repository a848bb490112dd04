"""A switch's output as JSON, by the templates of ntc-templates."""

import json
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import textfsm
from textfsm import clitable

from labproof_executor.observations import Observation, Output

_TEMPLATES = Path(str(files("ntc_templates") / "templates"))
_SHOWN_CHARACTERS = 80


class _Parser(textfsm.TextFSM):  # type: ignore[misc]
    """Many templates pass over a line that they do not know. This one remembers the first."""

    passed_over: str | None = None

    def _CheckLine(self, line: str) -> None:
        # A line with no digit is taken for a heading.
        is_data = self.passed_over is None and re.search(r"\d", line)
        if is_data and not any(rule.regex_obj.match(line) for rule in self._cur_state):
            self.passed_over = line
        super()._CheckLine(line)


def add_parsed(seen: Observation, platform: str, command: str) -> None:
    """Sets `parsed`, or `parse_problem`, or both if only a part was understood."""
    if seen.error or seen.exit_code or not seen.output or seen.output.truncated:
        seen.parse_problem = "the command was rejected, or its output is not whole"
        return
    try:
        rows, passed_over = _parse(platform, command, seen.output.data.decode(errors="replace"))
    except (ValueError, textfsm.TextFSMError, textfsm.TextFSMTemplateError) as error:
        seen.parse_problem = f"the output was not understood: {str(error)[:300]}"
        return
    seen.parsed = Output(json.dumps(rows).encode(), masked=seen.output.masked)
    if passed_over:
        line = passed_over.strip()[:_SHOWN_CHARACTERS]
        seen.parse_problem = f"the template passed over lines such as {line!r}"


def _parse(platform: str, command: str, text: str) -> tuple[list[dict[str, Any]], str | None]:
    if "|" in command or "\n" in command.strip():
        raise ValueError("a template reads one command, with no pipe")
    index = _index()
    if not (row := index.GetRowMatch({"Platform": platform, "Command": command.strip()})):
        raise ValueError(f"ntc-templates has no template for this command on {platform}")
    # Further templates only add columns to the rows of the first.
    first, *further = index.index[row]["Template"].split(":")
    with (_TEMPLATES / first).open(encoding="utf-8") as template:
        parser = _Parser(template)
    rows, header = parser.ParseText(text), parser.header
    if further:
        table = clitable.CliTable("index", str(_TEMPLATES))
        table.ParseCmd(text, templates=":".join([first, *further]))
        rows, header = [list(each) for each in table], table.header
    if not rows and text.strip() and not parser.passed_over:
        parser.passed_over = text.strip().partition("\n")[0]
    names = [name.lower() for name in header]
    return [dict(zip(names, each, strict=True)) for each in rows], parser.passed_over


@cache
def _index() -> Any:
    return clitable.CliTable("index", str(_TEMPLATES)).index
