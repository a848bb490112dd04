"""What each record and each of its keys means, from `sentences.yaml`."""

from functools import cache
from importlib.resources import files
from typing import Any

from labproof.formats.yaml import load_document

from ..schema.reading import Record

_ABOUT, _ANY_RECORD = "_", "*"


@cache
def sentences() -> Any:
    text = files(__package__).joinpath("sentences.yaml").read_text(encoding="utf-8")
    return load_document(text, "sentences.yaml").data


def about(record: type[Record], key: str = _ABOUT) -> str:
    """The record's own sentence, or its base's, or the one that the key has everywhere."""
    for name in (*(base.__name__ for base in record.__mro__), _ANY_RECORD):
        if sentence := sentences().get(name, {}).get(key):
            return str(sentence)
    raise LookupError(f"sentences.yaml has no sentence for {record.__name__}.{key}")
