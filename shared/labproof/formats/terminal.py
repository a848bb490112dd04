"""What a terminal is sent besides text. The patterns serve for both text and bytes."""

import re

ESCAPE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~]|[78=>c])"
    r"|[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f]"
)
"""An escape sequence, such as a colour code, or a control character that shows nothing."""

KERNEL_LINE = r"(?:<\d>)?\[ *\d+\.\d{3,6}\][^\n]*\n"

_ESCAPE = re.compile(ESCAPE)
_KERNEL_LINE = re.compile(KERNEL_LINE)
_RETURNS = re.compile(r"(?<!\r)\r+\n")


def visible(text: str) -> str:
    """The text without colour codes and other escapes."""
    return _ESCAPE.sub("", text)


def readings(printed: bytes) -> list[str]:
    """The ways to read a console, each with the same lines as the one before or fewer.

    As a person sees it; as it was sent; and with what a kernel line cut in two joined again.
    """
    sent = printed.decode(errors="replace")
    seen = _RETURNS.sub("\n", visible(sent))
    return list(dict.fromkeys([seen, sent, _KERNEL_LINE.sub("", seen)]))
