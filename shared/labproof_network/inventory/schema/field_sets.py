"""Sets of the schema's fields, by which each layer of the model declares what it reads."""

from collections.abc import Mapping

from .reading import Record

FieldSet = frozenset[tuple[type[Record], str]]


def field_set(names: Mapping[type[Record], str]) -> FieldSet:
    """Takes each record's field names with spaces between. A new field is in no set until named."""
    return frozenset((record, name) for record, text in names.items() for name in text.split())
