"""A Markdown file as a flat list of sections, each with its lines and code blocks."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from labproof.formats.plans.draft import Line

CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(?P<code>.+?)(?<!`)\1(?!`)")

_PARSER = MarkdownIt("commonmark").disable("inline")
_SHELLS = ("", "bash", "sh", "shell", "zsh")
_BULLET = re.compile(r"^\s*([-*+\u2022]\s+)?(\[[ xX]\]\s+)?")
_LABEL = re.compile(r"(\*\*|__)(?P<label>[A-Za-z][\w ()]*?)\s*(?::\s*\1|\1\s*:?)\s*")
_STEP_HEADING = re.compile(
    r"(?P<kind>step|pre|prerequisite|cleanup)[\s_\u2010-\u2015-]*"
    r"(?P<number>[0-9]{1,6}(?:\.[0-9]{1,3})?[a-z]?)\b[\s:.)\u2013\u2014-]*(?P<description>.*)",
    re.IGNORECASE,
)


class Code(NamedTuple):
    text: str
    number: int
    language: str

    @property
    def is_shell(self) -> bool:
        return self.language in _SHELLS


class StepHeading(NamedTuple):
    id: str
    description: str


@dataclass
class Section:
    """A heading and what stands before the next one."""

    title: str
    level: int
    number: int
    body: list[Line | Code] = field(default_factory=list)

    @property
    def topic(self) -> str:
        """The title without its case, numbering, emphasis or a note in brackets."""
        return re.sub(r"\(.*\)|[^a-z ]", "", self.title.lower()).strip()

    @property
    def step(self) -> StepHeading | None:
        if not (match := _STEP_HEADING.fullmatch(self.title.replace("**", ""))):
            return None
        kind = match["kind"].upper().replace("PREREQUISITE", "PRE")
        return StepHeading(f"{kind}-{match['number'].lower()}", match["description"])


def outline(text: str) -> list[Section]:
    sections = [Section("", 0, 1)]
    tokens = _PARSER.parse(re.sub(r"(?m)^(#+)\u00a0", r"\1 ", text))
    for before, token in zip([None, *tokens], tokens, strict=False):
        number = token.map[0] + 1 if token.map else 0
        if before and before.type == "heading_open":
            sections.append(Section(_plain(token.content), int(before.tag[1]), number))
        else:
            sections[-1].body += _content(token, number)
    return sections


def split_label(text: str) -> tuple[str, str] | None:
    """The two halves of `**Label**: text`, the label in lower case."""
    match = _LABEL.match(text)
    return (match["label"].lower(), text[match.end() :]) if match else None


def _content(token: Token, number: int) -> list[Line | Code]:
    if token.type == "fence":
        language = "".join(token.info.lower().split()[:1])
        return [Code(token.content.strip("\n"), number, language)]
    if token.type not in ("inline", "code_block", "html_block"):
        return []
    # Indented and HTML blocks count too, or a stray tab or tag would hide an assertion.
    text = re.sub(r"(?s)^<!--.*?-->", lambda match: "\n" * match[0].count("\n"), token.content)
    lines = (_plain(_BULLET.sub("", line)) for line in text.split("\n"))
    return [Line(line, at) for at, line in enumerate(lines, number) if line]


def _plain(text: str) -> str:
    return text.replace("\u00a0", " ").strip()
