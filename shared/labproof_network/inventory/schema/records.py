"""From YAML values to records, led by the records' annotations.

`Annotated[int, whole(1, 4094)]` gives a field its reader; other types imply theirs.
"""

from collections.abc import Callable, Iterable
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    cast,
    get_args,
    get_origin,
)

from .formats import (
    LABPROOF,
    NEEDS_LABPROOF,
    NETVIZ,
    ApiVersion,
    InNetviz,
    is_required_in_netviz,
)
from .readers import Reader, boolean, number, one_of, text
from .reading import (
    MAX_FAULTS,
    Count,
    Fault,
    InvalidError,
    Record,
    describe,
    expected,
    fields_of,
    invalid,
    suggestion,
    too_many,
)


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
                if len(faults) >= MAX_FAULTS:
                    raise too_many(faults) from None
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
                if len(faults) >= MAX_FAULTS:
                    raise too_many(faults) from None
        if faults:
            raise InvalidError(faults)
        return entries

    return read


def unknown_key(key: str, known: Iterable[str], alias: str = "NV-D005") -> Fault:
    known = list(known)
    hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
    return Fault((key,), f"unknown key {describe(key)}{hint}", alias)


def _missing(record: type[Record], key: str) -> Fault:
    is_optional_in_v1 = key not in required_keys(record, LABPROOF)
    hint = f"; it is optional with 'apiVersion: {LABPROOF}'" if is_optional_in_v1 else ""
    return Fault((key,), f"this key is required{hint}")


def v1_key(key: str, alias: str = "NV-D005") -> Fault:
    return Fault((key,), f"unknown key {describe(key)}; {NEEDS_LABPROOF}", alias)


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
                if len(faults) >= MAX_FAULTS:
                    raise too_many(faults) from None
            except InvalidError as error:
                faults += error.under(key)
        if faults or not required <= value.keys():
            missing = sorted(required - value.keys())
            raise InvalidError(faults + [_missing(record, key) for key in missing])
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
    return simple_reader(hint)


def simple_reader(hint: Any) -> Reader:
    """For text, a truth value, a number or a `Value`."""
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
