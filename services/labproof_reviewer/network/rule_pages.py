"""The catalogue as people read it: `labproof rules` and docs/validation-rules.md."""

import textwrap

from labproof.errors import InputError

from .catalogue import CATALOGUE, find_rule
from .findings import LOAD, Rule
from .rules import RULES, SUBJECTS

_INTRODUCTION = f"""\
# Validation rules

<!-- Generated from the rules' docstrings: labproof rules --markdown > docs/validation-rules.md -->

An id or its alias names a rule in `--disable`, in `netviz.toml` and in a `netviz/ignore`
annotation; [the inventory page](inventory.md#grading) says how. `labproof rules E005` prints one
write-up.

## Documents

### {LOAD}

**Document rejected** (error). A file or document could not be read, or does not have the shape of
its kind. It is left out of the inventory, and the finding cannot be silenced.
"""


def table() -> str:
    rows = [(r.id, r.severity, ", ".join(r.aliases) or "-", r.summary) for r in CATALOGUE]
    heading = ("RULE", "SEVERITY", "ALIASES", "SUMMARY")
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    lines = (heading, ["-" * width for width in widths], *rows)
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def explain(name: str) -> str:
    if (rule := find_rule(name)) is None:
        raise InputError(f"{name!r} is not a rule id; `labproof rules` lists them")
    return f"{rule.id}: {rule.title} ({_grade(rule)})\n\n{_write_up(rule)}\n"


def manual() -> str:
    comparing = [rule for rule in CATALOGUE if rule not in RULES]
    parts = [_INTRODUCTION]
    for subject, rules in {**SUBJECTS, "The impact of a change": comparing}.items():
        parts.append(f"## {subject}\n")
        for rule in rules:
            title = rule.title[0].upper() + rule.title[1:]
            parts.append(f"### {rule.id}\n\n**{title}** ({_grade(rule)})\n\n{_write_up(rule)}\n")
    return "\n".join(parts)


def _grade(rule: Rule) -> str:
    return "; ".join([rule.severity, *rule.aliases])


def _write_up(rule: Rule) -> str:
    paragraphs = f"{rule.summary} {rule.explanation}".split("\n\n")
    return "\n\n".join(textwrap.fill(text, 100, break_on_hyphens=False) for text in paragraphs)
