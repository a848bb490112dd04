import pytest

from labproof.formats.plaintext import counted, first_few


def test_counted():
    counts = [counted(1, "switch"), counted(2, "switch"), counted(0, "host"), counted(1200, "host")]
    assert counts == ["1 switch", "2 switches", "0 hosts", "1,200 hosts"]


@pytest.mark.parametrize(
    ("items", "options", "text"),
    [
        ("", {}, ""),
        ("a", {"last": " and "}, "a"),
        ("abc", {}, "a, b, c"),
        ("abc", {"last": " and "}, "a, b and c"),
        ("abcde", {"last": " and "}, "a, b, c and 2 more"),
        ("ab", {"total": 1202}, "a, b and 1,200 more"),
    ],
)
def test_first_few(items, options, text):
    assert first_few(list(items), 3, **options) == text
