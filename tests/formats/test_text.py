import pytest

from labproof.errors import SourceError
from labproof.formats.text import decode, read_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(encoding, newline):
    assert decode(f"name: büro{newline}".encode(encoding), "f") == "name: büro\n"


def test_a_bad_byte_is_named_with_its_line():
    with pytest.raises(SourceError, match=r"f:2: byte 0xFC is not UTF-8"):
        decode("a\nbüro".encode("cp1252"), "f")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SourceError, match="gone: cannot be read"):
        read_text(tmp_path / "gone")
