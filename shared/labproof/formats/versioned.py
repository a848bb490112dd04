"""The JSON files of a run. Each says which format it has, and a newer one is refused."""

from typing import Any, ClassVar, Self

import orjson
from pydantic import SerializerFunctionWrapHandler, ValidationError, model_serializer

from labproof.errors import InputError, SourceError
from labproof.formats.models import explain
from labproof.messages import Message

SCHEMA_VERSION = "1.0"


class NewerFormatError(InputError):
    """A later labproof wrote the file."""


class Versioned(Message):
    newest_major: ClassVar[int] = 1

    @model_serializer(mode="wrap")
    def _with_version(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"schema_version": self._version(), **dump(self)}

    def _version(self) -> str:
        return SCHEMA_VERSION

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, indent=2) + b"\n"

    @classmethod
    def decode(cls, data: bytes, source: str) -> Self:
        try:
            document = orjson.loads(data)
            _check_version(document, source, cls.newest_major)
            return cls.model_validate(document)
        except orjson.JSONDecodeError as error:
            raise SourceError(source, f"this is not JSON: {error.msg}", error.lineno) from None
        except ValidationError as error:
            raise SourceError(source, explain(error)) from None


def _check_version(document: object, source: str, newest: int) -> None:
    version = document.get("schema_version") if isinstance(document, dict) else None
    major = str(version).partition(".")[0]
    if not major.isdecimal():
        raise SourceError(source, "schema_version is missing")
    if int(major) > newest:
        raise NewerFormatError(
            f"{source} has format {version}, and this labproof reads {newest}.x; upgrade labproof"
        )
