"""Runs a configuration's lines through the tables, and records what became of each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from . import commands
from .dialects import Dialect
from .grammar import HARMLESS, UNKNOWN, Cursor, Handler, Harmless, Section, UnknownSettingError
from .names import interface_name
from .settings import Settings
from .text import Line

Fate = Literal["read", "harmless", "listed", "undone"]

_MAX_LINE = 4096
_MAX_DEPTH = 8
_EXIT = re.compile(r"exit(?:-[a-z-]+)?|quit|end")
_ABBREVIATIONS = (
    (re.compile(r"^int(?:e|er|erf)? "), "interface "),
    (re.compile(r"^(no )?shut?$"), r"\1shutdown"),
    (re.compile(r"^(no )?ip addr? "), r"\1ip address "),
    (re.compile(r"^descr? "), "description "),
)
# People clear a list before they define it, whether or not it exists.
_CLEARS = re.compile(r"no (?:ip |ipv6 )?(?:access-list|prefix-list|route-map) .*")
# Whatever follows the number, IOS deletes the whole list.
_NUMBERED_LIST = re.compile(r"no access-list [0-9]+(?= (?:permit|deny) )")


class Outcome(NamedTuple):
    """`sections` are the commands that opened those around the line, outermost first."""

    line: Line
    sections: tuple[Line, ...]
    fate: Fate
    opens_section: bool


@dataclass
class _Frame:
    section: Section
    heading: tuple[Line, ...]
    indent: int
    child_indent: int | None = None


class Parser:
    """`overruled` gives lines a fate without running them.

    A run adds to it the lines that a handler gave up on or that a later `no` undid. Those have left
    their mark on the settings, so the caller runs again until it stops growing.
    """

    def __init__(self, dialect: Dialect, overruled: dict[int, Fate]) -> None:
        self.settings = Settings(dialect)
        self.outcomes: list[Outcome] = []
        self._overruled = overruled
        self._stack = [_Frame(Section(commands.ROOT, [self.settings.system]), (), -1)]
        self._is_indented = False
        self._earlier: defaultdict[tuple[str, ...], list[Line]] = defaultdict(list)

    def run(self, lines: list[Line]) -> None:
        self._is_indented = len({line.indent for line in lines} - {None}) > 1
        has_ended, stops_at_end = False, self.settings.dialect.name != "frr"
        for line in lines:
            if _EXIT.fullmatch(line.text):
                self._leave(line)
                has_ended |= line.text == "end" and line.indent is not None
                continue
            self._take(line._replace(text=_spelled_out(line.text, self.settings.dialect.name)))
            if line.indent is None or line.text.startswith("conf"):
                has_ended = False
            elif has_ended and stops_at_end and self.outcomes[-1].fate == "read":
                self.settings.doubt(line.number, "read, though a device stops reading at end")

    def _leave(self, line: Line) -> None:
        if line.text == "end":
            del self._stack[1:]
        elif line.indent is not None and self._is_indented:
            while self._stack[-1].indent >= line.indent:
                self._stack.pop()
        else:
            # A line that is not known may open no section, so the one around it is left too.
            while self._stack[-1].section.mode is UNKNOWN:
                self._stack.pop()
            del self._stack[max(len(self._stack) - 1, 1) :]

    def _take(self, line: Line) -> None:
        depths = list(self._candidates(line))
        depth, command = self._find(line, depths)
        if command is None:
            depth = self._home(line, depths)
        del self._stack[depth + 1 :]
        frame = self._stack[depth]
        fate, opened = self._apply(line, frame, command)
        is_section = opened is not None and opened.mode is not UNKNOWN
        self.outcomes.append(Outcome(line, frame.heading, fate, is_section))
        self._earlier[_key(frame, line.text)].append(line)
        if line.indent is not None:
            indent = frame.child_indent = line.indent
        else:
            indent = frame.indent + 1 if frame.child_indent is None else frame.child_indent
        if opened and depth < _MAX_DEPTH:
            self._stack.append(_Frame(opened, (*frame.heading, line), indent))

    def _candidates(self, line: Line) -> Iterator[int]:
        """The open sections that the line may be in, innermost first.

        Indentation decides. Where there is none, the modes do, as on the device itself.
        """
        for depth, frame in reversed(list(enumerate(self._stack))):
            is_flat = frame.child_indent in (None, frame.indent)
            if line.indent is None or frame.indent < line.indent:
                yield depth
                if line.indent is not None:
                    return
            elif frame.indent == line.indent and is_flat:
                yield depth

    def _find(
        self, line: Line, depths: list[int]
    ) -> tuple[int, tuple[Handler, tuple[str | None, ...]] | None]:
        if self._is_indented and line.indent is not None and depths[-1] == 0:
            depths = [0, *depths[:-1]]
        for depth in depths if len(line.text) <= _MAX_LINE else ():
            mode = self._stack[depth].section.mode
            if command := mode.find(line.text, self.settings.dialect.name):
                return depth, command
        return 0, None

    def _home(self, line: Line, depths: list[int]) -> int:
        """Where a line that no mode knows belongs. Only indentation puts it in a harmless one."""
        if self._is_indented and line.indent is not None:
            return depths[-1]
        catch_all = (UNKNOWN,) if self._is_indented else (UNKNOWN, HARMLESS)
        return next(depth for depth in depths if self._stack[depth].section.mode not in catch_all)

    def _apply(
        self, line: Line, frame: _Frame, command: tuple[Handler, tuple[str | None, ...]] | None
    ) -> tuple[Fate, Section | None]:
        unknown, section = Section(UNKNOWN, []), frame.section
        if fate := self._overruled.get(line.number):
            return fate, unknown
        if frame.heading and self._overruled.get(frame.heading[-1].number) == "undone":
            self._overruled[line.number] = "undone"
            return "undone", unknown
        if section.mode is HARMLESS:
            # A stray space must not hide a global command in the section above it.
            found = commands.ROOT.find(line.text[:_MAX_LINE], self.settings.dialect.name)
            return "listed" if found and not isinstance(found[0], Harmless) else "harmless", None
        if command is None:
            return ("undone", None) if self._undo(line, frame) else ("listed", unknown)
        handler, groups = command
        try:
            results = [
                handler(Cursor(self.settings, s, line.number), *groups) for s in section.scopes
            ]
        except UnknownSettingError:
            return "listed", unknown
        except ValueError:
            self._overruled[line.number] = "listed"
            return "listed", unknown
        opened = [result for result in results if result]
        inner = opened[0]._replace(scopes=[s for o in opened for s in o.scopes]) if opened else None
        if isinstance(handler, Harmless):
            return "harmless", inner
        return "listed" if section.is_doubtful or (inner and inner.is_doubtful) else "read", inner

    def _undo(self, line: Line, frame: _Frame) -> bool:
        """`no X` takes back the earlier lines of its section that start with X."""
        if not line.text.startswith("no ") or frame.section.mode is UNKNOWN:
            return False
        whole_list = _NUMBERED_LIST.match(line.text)
        start = f"{(whole_list[0] if whole_list else line.text)[3:]} "
        alike = self._earlier[_key(frame, start)]
        earlier = [each.number for each in alike if f"{each.text} ".startswith(start)]
        self._overruled.update(dict.fromkeys(earlier, "undone"))
        return bool(earlier or _CLEARS.fullmatch(line.text))


def _key(frame: _Frame, text: str) -> tuple[str, ...]:
    return (*(each.text for each in frame.heading), text.partition(" ")[0])


def _spelled_out(text: str, dialect: str) -> str:
    for short, full in _ABBREVIATIONS:
        text = short.sub(full, text)
    if text.startswith("interface "):
        return f"interface {interface_name(text.removeprefix('interface '), dialect)}"
    return text
