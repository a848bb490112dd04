"""The turns of phrase that the rules' messages share."""

from collections import Counter
from collections.abc import Iterable, Sequence

from labproof.formats.plaintext import counted, first_few
from labproof_network.inventory import Element

NAMED_AT_MOST = 12
_HOST_KINDS = ("computer", "server")


def hosts_first(elements: Iterable[Element]) -> list[Element]:
    return sorted(set(elements), key=lambda each: (each.kind not in _HOST_KINDS, each.name))


def listed(names: Sequence[str], total: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more` when there are too many or `total` says there are more."""
    return first_few(names, NAMED_AT_MOST, total=total, last=" and ")


def headcount(devices: Sequence[Element]) -> str:
    """`2 hosts`, `1 switch`, or `3 devices (2 hosts and 1 switch)`."""
    kinds = Counter("host" if each.kind in _HOST_KINDS else each.kind for each in devices)
    counts = listed([counted(number, kind) for kind, number in kinds.items()])
    return counts if len(kinds) == 1 else f"{counted(len(devices), 'device')} ({counts})"
