"""The turns of phrase that the rules' messages share."""

from collections.abc import Iterable, Sequence

from ..inventory import Element

NAMED_AT_MOST = 12


def hosts_first(elements: Iterable[Element]) -> list[Element]:
    return sorted(
        set(elements), key=lambda each: (each.kind not in ("computer", "server"), each.name)
    )


def listed(names: Sequence[str], total: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more` when there are too many or `total` says there are more."""
    total = len(names) if total is None else total
    names = names[:NAMED_AT_MOST]
    *first, last = [*names, f"{total - len(names)} more"] if total > len(names) else names
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
