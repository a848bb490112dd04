"""Records, what can be wrong with a value, and a record as plain data."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import (
    Any,
    NamedTuple,
    Self,
)

import msgspec

from .formats import (
    LABPROOF,
    ApiVersion,
    is_v1,
)

KeyPath = tuple[str | int, ...]

MAX_FAULTS = 1000


class Fault(NamedTuple):
    path: KeyPath
    problem: str
    alias: str | None = None


class InvalidError(Exception):
    """Everything that is wrong with one value."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)

    def under(self, *steps: str | int) -> list[Fault]:
        return [fault._replace(path=(*steps, *fault.path)) for fault in self.faults]


def too_many(faults: list[Fault]) -> InvalidError:
    """Stops a reader at `MAX_FAULTS`, since millions would fill the memory and help nobody."""
    *listed, last = faults
    note = f"; after {MAX_FAULTS:,} mistakes, what follows this one is not checked"
    return InvalidError([*listed, last._replace(problem=last.problem.removesuffix(note) + note)])


def at_most(faults: Iterable[Fault]) -> list[Fault]:
    listed = list(islice(faults, MAX_FAULTS))
    return too_many(listed).faults if len(listed) == MAX_FAULTS else listed


def invalid(problem: str, *path: str | int, alias: str | None = None) -> InvalidError:
    return InvalidError([Fault(path, problem, alias)])


class Record(msgspec.Struct, kw_only=True):
    """A mapping with fixed keys. `__post_init__` checks that they agree, and fills in defaults."""

    @staticmethod
    def longhand(value: Any) -> Any:
        """The mapping that a shorthand, which is any other value, stands for."""
        return value

    def shorthand(self, written: dict[str, Any]) -> Any:
        """What stands for this record in a document, given its mapping."""
        return written

    @staticmethod
    def check_netviz(values: dict[str, Any]) -> None:
        """Refuse a combination of keys that only `labproof/v1` allows."""


class Value(msgspec.Struct, frozen=True, gc=False):
    """A value with a grammar of its own."""

    @classmethod
    def read(cls, value: Any) -> Self:
        raise NotImplementedError

    def plain(self) -> Any:
        return str(self)


class Count(NamedTuple):
    """Annotates a list with the number of entries that it may have."""

    least: int = 0
    most: float = math.inf
    alias: str | None = None


def expected(what: str, value: Any, alias: str | None = None, hint: str = "") -> InvalidError:
    return invalid(f"expected {what}, found {describe(value)}{hint}", alias=alias)


def describe(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return {None: "nothing", True: "true", False: "false"}[value]
    shown = repr(value)
    return shown if len(shown) <= 80 else shown[:77] + "..."


def suggestion(word: Any, choices: Iterable[Any]) -> str:
    from labproof.formats.suggest import did_you_mean

    return did_you_mean(str(word)[:100], map(str, choices))


def repeats(values: Iterable[Hashable]) -> Iterator[int]:
    """The index of each value that stands earlier too. None never repeats."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen and value is not None:
            yield index
        seen.add(value)


def require_unique(
    values: Sequence[Hashable], alias: str | None, *path: str | int, key: str | None = None
) -> None:
    """`values` are the entries of the list at `path`, or the `key` of each."""
    for index in repeats(values):
        where = (*path, index, key) if key else (*path, index)
        raise invalid(f"'{values[index]}' is listed twice; remove one", *where, alias=alias)


def require_declared(
    name: str | None, declared: Collection[str], what: str, alias: str | None, *path: str | int
) -> None:
    """`name`, if it is set, is one of the names that the same document declares."""
    if name is not None and name not in declared:
        problem = f"no {what} '{name}' is declared here{suggestion(name, declared)}"
        raise invalid(problem, *path, alias=alias)


@cache
def fields_of(record: type[Record], version: ApiVersion) -> tuple[msgspec.structs.FieldInfo, ...]:
    declared = msgspec.structs.fields(record)
    return tuple(field for field in declared if version == LABPROOF or not is_v1(field.type))


@cache
def _unsaid(record: type[Record]) -> tuple[tuple[str, Any], ...]:
    """Each key with the value at which a document leaves it out: unset, or the default of `V1`."""
    fields = fields_of(record, LABPROOF)
    return tuple((f.encode_name, f.default if is_v1(f.type) else _EMPTY) for f in fields)


_EMPTY = object()


def plain(value: Any) -> Any:
    """A record as JSON-ready data, without what is unset or empty.

    A key of `labproof/v1` is left out at its default, so both formats give netviz's own data.
    """
    if isinstance(value, Record):
        written = {}
        entries = zip(_unsaid(type(value)), msgspec.structs.astuple(value), strict=True)
        for (key, unsaid), entry in entries:
            if entry is None or (unsaid is not _EMPTY and entry == unsaid):
                continue
            if (entry := plain(entry)) not in ([], {}) or unsaid is not _EMPTY:
                written[key] = entry
        return value.shorthand(written)
    if isinstance(value, Value):
        return value.plain()
    if isinstance(value, tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    return value if isinstance(value, str | int | float) else str(value)
