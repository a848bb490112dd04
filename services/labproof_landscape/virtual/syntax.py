"""The part of the shell's grammar that a virtual device reads: lists, pipes and redirections."""

import re
from dataclasses import dataclass, field

from labproof_landscape.virtual.process import Failure

_SUBSTITUTION = r"\$\((?:'[^']*'|\\.|[^)'\\])*\)"
WORD_PART = re.compile(
    rf"""'[^']*'|"(?:{_SUBSTITUTION}|\\.|[^"\\])*"|{_SUBSTITUTION}|\\.|\$\{{\w+\}}|\$[?$]|\$\w*"""
    r"""|[^\s'"\\$;&|()<>`]+""",
    re.DOTALL,
)
EXPANSION = re.compile(rf"{_SUBSTITUTION}|\\[\n\"$`\\]|\$\{{\w+\}}|\$[?$]|\$\w+", re.DOTALL)
_BLANK = re.compile(r"(?:[ \t\r]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r"&&|\|\||[12]?>&[12]|[12]?>>?|[<;|()\n]")
_KEYWORDS = {"if", "for", "while", "until", "case", "function", "{"}


@dataclass
class Command:
    """Words to run, or a list in parentheses."""

    words: list[str] = field(default_factory=list)
    group: "Script | None" = None
    redirections: list[tuple[str, str]] = field(default_factory=list)


Script = list[tuple[str, list[Command]]]
"""Pipelines, each after the `;`, `&&` or `||` that joins it to the one before."""


def parse(text: str) -> Script:
    tokens = _tokens(text)[::-1]
    script = _script(tokens)
    if tokens:
        raise _unsupported(tokens[-1])
    return script


def _tokens(text: str) -> list[str]:
    tokens, at = [], 0
    while (blank := _BLANK.match(text, at)) and (at := blank.end()) < len(text):
        start = at
        if operator := _OPERATOR.match(text, at):
            at = operator.end()
        else:
            while part := WORD_PART.match(text, at):
                at = part.end()
        if at == start:
            raise _unsupported(text[at])
        tokens.append(text[start:at])
    return tokens


def _script(tokens: list[str]) -> Script:
    script: Script = []
    joint = ";"
    while tokens and tokens[-1] != ")":
        if tokens[-1] in (";", "\n", "&&", "||"):
            joint = joint if (token := tokens.pop()) == "\n" else token
            continue
        pipeline = [_command(tokens)]
        while tokens and tokens[-1] == "|":
            tokens.pop()
            pipeline.append(_command(tokens))
        script.append((joint, pipeline))
        joint = ";"
    return script


def _command(tokens: list[str]) -> Command:
    command = Command()
    if tokens and tokens[-1] == "(":
        tokens.pop()
        command.group = _script(tokens)
        if not tokens:
            raise _unsupported("(")
        tokens.pop()
    while tokens and tokens[-1] not in (";", "\n", "&&", "||", "|", ")"):
        token = tokens.pop()
        if token == "(" or (token in _KEYWORDS and not command.words):
            raise _unsupported(token)
        if not _OPERATOR.fullmatch(token):
            command.words.append(token)
        elif "&" in token:
            command.redirections.append((token, ""))
        elif tokens and not _OPERATOR.fullmatch(tokens[-1]):
            command.redirections.append((token, tokens.pop()))
        else:
            raise _unsupported(token)
    return command


def _unsupported(token: str) -> Failure:
    return Failure(f"a virtual device's small shell cannot read {token!r} here", 2)
