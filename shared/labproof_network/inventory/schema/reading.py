"""From YAML values to records, led by the records' annotations.

A reader is a function of one value that returns what it means or raises `InvalidError`.
`Annotated[int, whole(1, 4094)]` gives a field its reader; other types imply theirs.
"""

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, Union, cast, get_args, get_origin

import msgspec

from .formats import (
    LABPROOF,
    NEEDS_LABPROOF,
    NETVIZ,
    ApiVersion,
    InNetviz,
    is_required_in_netviz,
    is_v1,
)

KeyPath = tuple[str | int, ...]
Reader = Callable[[Any], Any]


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


def text(least: int = 0, most: float = math.inf, alias: str | None = None) -> Reader:
    def read(value: Any) -> str:
        if type(value) is not str:
            hint = "; put it in quotes" if isinstance(value, int | float) else ""
            raise expected("text", value, alias, hint)
        if len(value) < least:
            raise invalid("this may not be empty", alias=alias)
        if len(value) > most:
            raise invalid(f"{len(value)} characters are over the limit of {most}", alias=alias)
        return value

    return read


def matching(pattern: str, what: str, most: float = math.inf, alias: str | None = None) -> Reader:
    """Text of a given form, in which a letter of any script may stand for an ASCII one."""
    as_text, matches = text(1, most, alias), re.compile(pattern, re.ASCII).fullmatch

    def read(value: Any) -> Any:
        if type(value) is str and len(value) <= most and matches(value):
            return value
        if not matches(_transliterated(as_text(value))):
            raise expected(what, value, alias)
        return value

    return read


def _transliterated(word: str) -> str:
    from unicodedata import category

    # No pattern takes "z" as a digit or as hexadecimal.
    return "".join(c if c.isascii() or category(c)[0] not in "LMN" else "z" for c in word)


def whole(least: int, most: float = math.inf, alias: str | None = None) -> Reader:
    span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"

    def read(value: Any) -> int:
        if type(value) is int and least <= value <= most:
            return value
        looks_whole = isinstance(value, str) and value.isdigit()
        hint = "; write it without quotes or leading zeros" if looks_whole else ""
        raise expected(f"a whole number {span}", value, alias, hint)

    return read


def maybe_quoted(read: Reader) -> Reader:
    """Lets a whole number stand in quotes too."""
    return lambda v: read(int(v) if type(v) is str and re.fullmatch("[0-9]{1,20}", v) else v)


def number(
    least: float = -math.inf,
    most: float = math.inf,
    *,
    positive: bool = False,
    alias: str | None = None,
) -> Reader:
    bounds = ["above 0"] if positive else [f"at least {least:g}"] * (least > -math.inf)
    bounds += [f"at most {most:.0f}"] * (most < math.inf)
    what = f"a number {' and '.join(bounds)}".strip()

    def read(value: Any) -> float:
        try:
            result = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            result = math.nan
        if not (math.isfinite(result) and least <= result <= most) or (positive and result <= 0):
            raise expected(what, value, alias)
        return result

    return read


def one_of(choices: Iterable[Any], alias: str | None = None) -> Reader:
    known = {choice: choice for choice in choices}

    def read(value: Any) -> Any:
        if isinstance(value, str | int) and value in known:
            return known[value]
        hint = suggestion(value, known) or f"; write one of {', '.join(map(str, known))}"
        raise invalid(f"{describe(value)} is not allowed here{hint}", alias=alias)

    return read


def boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise expected("true or false", value)
    return value


def _optional(read: Reader) -> Reader:
    return lambda value: None if value is None else read(value)


def _list_of(read_entry: Reader, count: Count) -> Reader:
    def read(value: Any) -> tuple[Any, ...]:
        if type(value) is not list:
            raise expected("a list", value, count.alias)
        if not count.least <= len(value) <= count.most:
            bound = f"least {count.least}" if len(value) < count.least else f"most {count.most}"
            raise invalid(f"expected at {bound}, found {len(value)} entries", alias=count.alias)
        entries, faults = [], []
        for index, entry in enumerate(value):
            try:
                entries.append(read_entry(entry))
            except InvalidError as error:
                faults += error.under(index)
        if faults:
            raise InvalidError(faults)
        return tuple(entries)

    return read


def _mapping_of(read_key: Reader, read_entry: Reader) -> Reader:
    def read(value: Any) -> dict[Any, Any]:
        if type(value) is not dict:
            raise expected("a mapping", value)
        entries, faults = {}, []
        for key, entry in value.items():
            try:
                entries[read_key(key)] = read_entry(entry)
            except InvalidError as error:
                faults += error.under(key)
        if faults:
            raise InvalidError(faults)
        return entries

    return read


def unknown_key(key: str, known: Iterable[str], alias: str = "NV-D005") -> Fault:
    known = list(known)
    hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
    return Fault((key,), f"unknown key {describe(key)}{hint}", alias)


def v1_key(key: str, alias: str = "NV-D005") -> Fault:
    return Fault((key,), f"unknown key {describe(key)}; {NEEDS_LABPROOF}", alias)


@cache
def fields_of(record: type[Record], version: ApiVersion) -> tuple[msgspec.structs.FieldInfo, ...]:
    declared = msgspec.structs.fields(record)
    return tuple(field for field in declared if version == LABPROOF or not is_v1(field.type))


def required_keys(record: type[Record], version: ApiVersion) -> set[str]:
    return {
        field.encode_name
        for field in fields_of(record, version)
        if field.required or (version == NETVIZ and is_required_in_netviz(field.type))
    }


@cache
def record_reader(record: type[Record], version: ApiVersion = NETVIZ) -> Reader:
    declared, required = fields_of(record, version), required_keys(record, version)
    fields = {field.encode_name: (field.name, _reader(field.type, version)) for field in declared}
    is_stricter = version == NETVIZ and record.check_netviz is not Record.check_netviz

    def read(value: Any) -> Record:
        if type(value) is not dict and type(value := record.longhand(value)) is not dict:
            raise expected("a mapping", value)
        values, faults = {}, []
        for key, entry in value.items():
            try:
                name, read_entry = fields[key]
                values[name] = read_entry(entry)
            except KeyError:
                is_newer = key in record.__struct_encode_fields__
                faults.append(v1_key(key) if is_newer else unknown_key(key, fields))
            except InvalidError as error:
                faults += error.under(key)
        if faults or not required <= value.keys():
            missing = sorted(required - value.keys())
            raise InvalidError(faults + [Fault((key,), "this key is required") for key in missing])
        if is_stricter:
            record.check_netviz(values)
        return record(**values)

    return read


def _reader(hint: Any, version: ApiVersion, count: Count = Count()) -> Reader:  # noqa: B008
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:], version)
    if origin in (Union, UnionType):
        [present] = [argument for argument in arguments if argument is not NoneType]
        return _optional(_reader(present, version))
    if origin is Literal:
        return one_of(arguments)
    if origin is tuple:
        return _list_of(_reader(arguments[0], version), count)
    if origin is dict:
        return _mapping_of(*(_reader(argument, version) for argument in arguments))
    if issubclass(hint, Record):
        return record_reader(hint, version)
    return _SIMPLE.get(hint) or hint.read


def _annotated(base: Any, notes: tuple[Any, ...], version: ApiVersion) -> Reader:
    """The last note that applies to this version decides."""
    for note in reversed(notes):
        if isinstance(note, InNetviz) and version == NETVIZ:
            return _narrowed(_reader(note.hint, NETVIZ), lambda: _annotated(base, notes, LABPROOF))
        if isinstance(note, Count):
            return _reader(base, version, note)
        if callable(note):
            return cast(Reader, note)
    return _reader(base, version)


def _narrowed(read_netviz: Reader, wider: Callable[[], Reader]) -> Reader:
    """Reads as netviz does, and says so when `labproof/v1` would take what that refuses."""

    def read(value: Any) -> Any:
        try:
            return read_netviz(value)
        except InvalidError as refusal:
            try:
                wider()(value)
            except InvalidError:
                raise refusal from None
            hinted = (f._replace(problem=f"{f.problem}; {NEEDS_LABPROOF}") for f in refusal.faults)
            raise InvalidError(hinted) from None

    return read


_SIMPLE: dict[type, Reader] = {str: text(), bool: boolean, float: number()}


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
