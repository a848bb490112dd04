"""The grammar that all plans share: `<subject> [<JSONPath>] <OPERATOR> [<value>]`."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from labproof.formats.actions import EvidenceType
from labproof.formats.patterns import compile_pattern
from labproof.formats.suggest import did_you_mean
from labproof.formats.variables import RUN_VARIABLES, VARIABLE
from labproof.messages import Message

Operator = Literal[
    "CONTAINS",
    "NOT_CONTAINS",
    "MATCHES",
    "EQUALS",
    "EXISTS",
    "NOT_EMPTY",
    "COUNT_GTE",
    "HUMAN_REVIEW",
    "NOT_MATCHES",
    "LT",
    "LTE",
    "GT",
    "GTE",
]
OPERATORS: dict[str, Operator] = {name: name for name in get_args(Operator)}
PATTERN_OPERATORS = ("MATCHES", "NOT_MATCHES")
NEGATIONS = ("NOT_CONTAINS", "NOT_MATCHES")
COMPARISONS = ("LT", "LTE", "GT", "GTE")
LATER_OPERATORS = ("NOT_MATCHES", *COMPARISONS)
NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")

FIELDS: dict[EvidenceType, tuple[str, ...]] = {
    "command_output": ("stdout", "stderr", "exit_code", "timed_out", "parsed"),
    "state_snapshot": ("stdout", "stderr", "exit_code", "timed_out"),
    "file_content": ("content", "exists", "timed_out"),
    "file_exists": ("exists", "timed_out"),
    "api_response": ("body", "status_code", "headers", "timed_out"),
}
SCALAR_FIELDS = ("exit_code", "status_code", "exists", "timed_out")

_SYNONYMS = {"status": "status_code", "file": "exists"}
_WHOLE_ITEM = ("output", "lines", "json")

_CLOSING_QUOTES = {
    '"': '"\u201d',
    "'": "'\u2019",
    "`": "`",
    "\u201c": '\u201d\u201c"',
    "\u201d": '\u201d"',
    "\u201e": "\u201c\u201d",
    "\u2018": "\u2019'",
    "\u00ab": "\u00bb",
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"'}
_WORD = re.compile(r"\s*(\S*)\s*")
_SUBJECT = re.compile(r"(`[\w.-]+`[\w.]*|[\w.-]+)(?:\s+|$|(?=\$))")
_REMARK = re.compile(r"\s*\.?|\s+([\u2014\u2013#]|--? ).*|\s+\(.*\)\.?")
_CONJUNCTION = re.compile(r"\s+(AND|OR)\s", re.IGNORECASE)
_BARE_CONJUNCTION = re.compile(r"\s(AND|OR|&&|\|\|)\s")
_QUOTED_LIST = re.compile(r"""(["'`])(?:(?!\1)[^\\])+\1(?:\s*(?:[,/]|\|\|?|&&)\s*|\s+)\1.+""")
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_ONE_THING = "an assertion checks one thing; write two, or use MATCHES a|b"


class Assertion(Message):
    id: str
    step: str
    text: str
    item: str
    field: str | None = None
    path: str | None = None
    operator: Operator
    value: str = ""
    quoted: bool = False


class Extraction(Message):
    """Where a step's evidence has a value to capture."""

    item: str
    field: str
    path: str | None = None
    pattern: str | None = None

    def __str__(self) -> str:
        pattern = self.pattern and f'MATCHES "{self.pattern}"'
        return " ".join(filter(None, (f"{self.item}.{self.field}", self.path, pattern)))


@dataclass(frozen=True)
class Scope:
    """The evidence that an assertion may name: its own step's, and the whole plan's."""

    own: Mapping[str, EvidenceType]
    plan: Mapping[str, EvidenceType]
    captured: Container[str] = ()
    """The names of the values that earlier steps capture."""


def parse_assertion(text: str, id: str, step: str, scope: Scope) -> Assertion:
    """Raises `ValueError` with what is wrong and how to put it right."""
    text = _unwrapped(text.strip())
    subject, item, field, path, rest = _take_target(text, scope)
    operator, rest = _take_operator(rest)
    value, quoted = _read_value(rest, operator)
    if operator != "HUMAN_REVIEW":
        _refuse_expressions(f"{path or ''} {value}", scope.captured)
    comes_later = any(name in scope.captured for name in VARIABLE.findall(value))
    if operator in PATTERN_OPERATORS or not comes_later:
        check_value(operator, value)
    return Assertion(
        id=id,
        step=step,
        text=_spell(subject, path, operator, value, quoted),
        item=item,
        field=field,
        path=path,
        operator=operator,
        value=value,
        quoted=quoted,
    )


def parse_extraction(text: str, scope: Scope) -> Extraction:
    """`<subject> [<JSONPath>] [MATCHES <pattern>]`, of the step's own evidence."""
    _, item, field, path, rest = _take_target(_unwrapped(text.strip()), scope)
    if item not in scope.own:
        raise ValueError(f"{item} is another step's evidence; capture it in that step")
    word, after = _take_word(rest)
    if word and word.upper() != "MATCHES":
        raise ValueError(f"{rest.strip()!r} is neither a JSONPath nor MATCHES and a pattern")
    pattern = _read_value(after, "MATCHES")[0] if word else None
    if pattern:
        compile_pattern(pattern)
    if variable := _EXPRESSION.search(f"{path} {pattern}"):
        raise ValueError(f"{variable[0]} cannot stand in a capture, which takes only vars")
    return Extraction(
        item=item, field=field or FIELDS[scope.own[item]][0], path=path, pattern=pattern
    )


def check_value(operator: Operator, value: str) -> None:
    """Raises `ValueError` if the operator cannot take the value."""
    if operator == "COUNT_GTE" and not re.fullmatch("[0-9]{1,18}", value):
        raise ValueError(f"COUNT_GTE needs a whole number, not {value[:80]!r}")
    if operator in COMPARISONS and not NUMBER.fullmatch(value):
        raise ValueError(f"{operator} needs a number, not {value[:80]!r}")
    if operator in PATTERN_OPERATORS:
        compile_pattern(value)


def _take_target(text: str, scope: Scope) -> tuple[str, str, str | None, str | None, str]:
    """The subject as written, its item, field and path, and the text after them."""
    subject, rest = _take_subject(text, scope)
    item, field = _resolve(subject, scope)
    path, rest = _take_path(rest)
    if path is None and subject.rpartition(".")[2] == "json":
        path = "$"
    if path and field in SCALAR_FIELDS:
        raise ValueError(f"{field} is not JSON, so it has no {path}; name stdout, content or body")
    return subject, item, field, path, rest


def _unwrapped(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"`[^`]* [^`]*`", text) else text


def _take_word(text: str) -> tuple[str, str]:
    match = _WORD.match(text)
    assert match
    return match[1], text[match.end() :]


def _take_subject(text: str, scope: Scope) -> tuple[str, str]:
    match = _SUBJECT.match(text)
    if not match or (match[1] in OPERATORS and match[1] not in scope.plan):
        raise ValueError(f"{text!r} must start with a subject, such as stdout or step-1-output")
    subject, rest = match[1].replace("`", "").removeprefix("evidence."), text[match.end() :]
    word, after = _take_word(rest)
    word = word.strip("`")
    is_field = word in _SYNONYMS or any(word in fields for fields in FIELDS.values())
    if subject in scope.plan and (is_field or word in _WHOLE_ITEM) and after:
        return f"{subject}.{word}", after
    return subject, rest


def _resolve(subject: str, scope: Scope) -> tuple[str, str | None]:
    name, _, field = subject.partition(".")
    if name in scope.plan:
        candidates = {name: scope.plan[name]}
    elif field or "-" in name:
        raise ValueError(f"unknown evidence id {name!r}{did_you_mean(name, scope.plan)}")
    else:
        candidates, field = dict(scope.own), name
    if not field or field in _WHOLE_ITEM:
        return next(iter(candidates)), None
    wanted = _SYNONYMS.get(field, field)
    for item, kind in candidates.items():
        if wanted in FIELDS[kind]:
            return item, None if field == "file" else wanted
    known = list(dict.fromkeys(f for kind in candidates.values() for f in FIELDS[kind]))
    hint = did_you_mean(field, [*known, *scope.plan]) or f"; use {', '.join(known)}"
    raise ValueError(f"{field!r} is no subject of this evidence{hint}")


def _take_path(text: str) -> tuple[str | None, str]:
    text = re.sub(r"^JSON_?PATH\s+", "", text, flags=re.IGNORECASE)
    if quoted := re.match(r'([`"])(\$.*?)\1\s+', text):
        path, rest = quoted[2], text[quoted.end() :]
    elif text.startswith("$"):
        end = _end_of_path(text)
        path, rest = text[:end], text[end:]
    else:
        return None, text
    from labproof.formats.jsonpaths import compile_path  # slow to import, and often not needed

    compile_path(path)
    return path, rest


def _end_of_path(text: str) -> int:
    """The first space that is in no brackets and no string."""
    depth = 0
    for token in re.finditer(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|[\[\]\s]""", text):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if depth <= 0 and token[0].isspace():
            return token.start()
    return len(text)


def _take_operator(text: str) -> tuple[Operator, str]:
    word, rest = _take_word(text)
    if operator := OPERATORS.get(word.strip("`*.").replace("\\_", "_").upper()):
        return operator, rest
    problem = f"unknown operator {word!r}" if word else "the operator is missing"
    raise ValueError(problem + (did_you_mean(word, OPERATORS) or f"; use {', '.join(OPERATORS)}"))


def _read_value(text: str, operator: Operator) -> tuple[str, bool]:
    if operator in ("EXISTS", "NOT_EMPTY"):
        if text and not _REMARK.fullmatch(" " + text):
            raise ValueError(f"{operator} takes no value, but {text!r} follows it")
        return "", False
    value, quoted = _unquote(text, raw=operator in PATTERN_OPERATORS)
    if not value and operator != "HUMAN_REVIEW" and not (quoted and operator == "EQUALS"):
        raise ValueError(f"{operator} needs a value after it")
    if text[:1] in _CLOSING_QUOTES:
        if operator in ("NOT_CONTAINS", "NOT_MATCHES") and _QUOTED_LIST.fullmatch(text):
            raise ValueError(_ONE_THING)
    elif operator != "HUMAN_REVIEW" and (word := _BARE_CONJUNCTION.search(text)):
        raise ValueError(f"{_ONE_THING}; if {word[1]} is part of the text, put the text in quotes")
    return value, quoted


def _refuse_expressions(text: str, captured: Container[str]) -> None:
    for match in _EXPRESSION.finditer(text):
        if match[1] not in RUN_VARIABLES and match[1] not in captured:
            raise ValueError(
                f"{match[0]} is not a variable, and would be taken as literal text; declare it "
                "under vars, or capture it in an earlier step"
            )


def _unquote(text: str, *, raw: bool) -> tuple[str, bool]:
    if (closing := _CLOSING_QUOTES.get(text[:1])) is None:
        number = re.fullmatch(rf"(-?[0-9]+)(?:{_REMARK.pattern})", text)
        return (number[1] if number else text), False
    end = _end_of_quote(text, closing)
    value = text[1:end]
    if text[0] == "`":
        return _unquote(value, raw=raw) if re.fullmatch('".*"', value) else (value, False)
    if raw or text[0] in "'\u2018":
        return value, True
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), value), True


def _end_of_quote(text: str, closing: str) -> int:
    """The first closing quote after which there is at most a remark."""
    unescaped = [match.start() for match in re.finditer(r"\\.|.", text, re.DOTALL)][1:]
    for quote in closing:
        for at in (at for at in (*unescaped, len(text) - 1) if at and text[at] == quote):
            if _CONJUNCTION.match(text, at + 1):
                raise ValueError(_ONE_THING)
            if _REMARK.fullmatch(text, at + 1):
                return at
    raise ValueError(f"the value {text} must end with its closing quote")


def _spell(subject: str, path: str | None, operator: Operator, value: str, quoted: bool) -> str:
    """One spelling, however the assertion was typed."""
    if quoted and operator not in PATTERN_OPERATORS:
        value = value.translate({ord(char): f"\\{name}" for name, char in _ESCAPES.items()})
    return " ".join(filter(None, (subject, path, operator, f'"{value}"' if quoted else value)))
