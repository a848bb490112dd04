"""What a terminal is sent besides text. The patterns serve for both text and bytes."""

import re

_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~]|[78=>c])"
ESCAPE = rf"{_SEQUENCE}|[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f]"
"""An escape sequence, such as a colour code, or a control character that shows nothing."""

KERNEL_LINE = r"(?:<\d>)?\[ *\d+\.\d{3,6}\][^\n]*\n"

_ESCAPE = re.compile(ESCAPE)
_KERNEL_LINE = re.compile(KERNEL_LINE)
_RETURNS = re.compile(r"(?<!\r)\r+\n")


def visible(text: str) -> str:
    """The text without colour codes and other escapes."""
    return _ESCAPE.sub("", text)


def without_colours(text: str) -> str:
    """Only escape sequences go. Off a terminal, any other control character is data."""
    return re.sub(_SEQUENCE, "", text)


def readings(printed: bytes) -> list[str]:
    """Output as a person sees it, as it was sent, and with what a kernel line split rejoined."""
    sent = printed.decode(errors="replace")
    seen = _RETURNS.sub("\n", visible(sent))
    return list(dict.fromkeys([seen, sent, _KERNEL_LINE.sub("", seen)]))
