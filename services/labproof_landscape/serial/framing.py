"""A shell command as lines to type, framed so that its output and exit code can be picked out."""

import re
import secrets

from labproof_landscape.serial.noise import KERNEL_LINE

# BusyBox's line editor takes 1,024 bytes, and a terminal without one 4,096.
_PIECE = 120
_UNTYPABLE = re.compile(rb"[^ -~]|['!\\]")
_READS_LOGS = re.compile(r"dmesg|kmsg|journal|logread|syslog|messages|\.log\b|/log/")
_PRINTS_FILE = re.compile(r"\b(z?cat|head|tail)\s")


class Frame:
    """The markers are split by quotes when typed, so their echo never passes for them."""

    def __init__(self, command: str) -> None:
        self._command, self._tag = command, secrets.token_hex(4).encode()
        self.begin = re.compile(b"<" + self._tag + rb"\r*\n")
        self.end = re.compile(self._tag + rb">(\d+)\r*\n")
        self.began = False

    def lines(self) -> list[bytes]:
        # A subshell, so that `exit` ends the command and not the login, as it does over SSH.
        text = self._command.encode(errors="replace")
        pieces = [text[at : at + _PIECE] for at in range(0, len(text), _PIECE)] or [b""]
        quoted = [b"'%s'" % _UNTYPABLE.sub(lambda m: b"\\0%03o" % m[0][0], p) for p in pieces]
        words = b"\\\n".join(quoted)
        script = b'"$(printf %%b %s)"' % words if _UNTYPABLE.search(text) else words
        whole = b"echo '<'%s;(eval %s)</dev/null;echo %s'>'$?" % (self._tag, script, self._tag)
        return whole.split(b"\n")

    def split(self, seen: bytes) -> tuple[bytes, bytes]:
        """The command's output, and the kernel's lines that cut into it."""
        seen = re.sub(rb"\r+\n", b"\n", seen)
        rest = KERNEL_LINE.sub(b"", seen)
        if _READS_LOGS.search(self._command) or (_PRINTS_FILE.search(self._command) and not rest):
            return seen, b""
        return rest, b"".join(KERNEL_LINE.findall(seen))
