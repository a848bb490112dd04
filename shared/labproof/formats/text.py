"""Text as people's editors save it."""

from json import detect_encoding
from pathlib import Path

from labproof.errors import SourceError


def decode(data: bytes, source: str) -> str:
    """The text of a file, without its byte order mark and with plain line feeds."""
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        problem = f"byte 0x{error.object[error.start]:02X} is not {name}; save the file as UTF-8"
        raise SourceError(source, problem, line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def skim(data: bytes) -> str:
    """Enough of the text to tell what a file is, even if `decode` would refuse it."""
    return data.decode(detect_encoding(data), errors="replace")


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """With a `limit`, a file that never ends, such as /dev/zero, is refused too."""
    try:
        with path.open("rb") as file:
            data = file.read(-1 if limit is None else limit + 1)
    except OSError as error:
        raise SourceError(str(path), f"cannot be read: {error.strerror}") from None
    if limit is not None and len(data) > limit:
        raise SourceError(str(path), f"is over the limit of {limit:,} bytes")
    return data


def read_text(path: Path, limit: int | None = None) -> str:
    return decode(read_bytes(path, limit), str(path))
