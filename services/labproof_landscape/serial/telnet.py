"""Telnet (RFC 854, 856) and its serial port option (RFC 2217), as bytes in and bytes out.

It does no I/O, so a port can be watched for a telnet greeting and otherwise stay raw, and the
last words of a concentrator that hangs up are kept.
"""

import re

IAC, SE, SB, WILL, WONT, DO, DONT = 255, 240, 250, 251, 252, 253, 254
BINARY, ECHO, SUPPRESS_GO_AHEAD, COM_PORT = 0, 1, 3, 44

_COMMAND = re.compile(
    rb"\xff(?:[\xfb-\xfe].|\xfa(?:[^\xff]|\xff[^\xf0])*\xff\xf0|[^\xfa-\xfe])", re.DOTALL
)
_LONGEST_COMMAND = 1024
_SET_BAUD, _SET_DATA_BITS, _SET_PARITY, _SET_STOP_BITS = 1, 2, 3, 4
_NO_PARITY = 1


class Telnet:
    """With a `baud`, it also sets the far port to that speed and 8N1."""

    def __init__(self, baud: int | None = None) -> None:
        self._baud = baud
        ours = {BINARY, SUPPRESS_GO_AHEAD, *([COM_PORT] if baud else [])}
        self._wanted = {WILL: ours, DO: {BINARY, SUPPRESS_GO_AHEAD, ECHO}}
        self._asked = {verb: set(options) for verb, options in self._wanted.items()}
        self._agreed: dict[int, set[int]] = {WILL: set(), DO: set()}
        self._unparsed = b""
        self._after_return = False
        self._replies = bytearray()
        for verb, options in self._wanted.items():
            for option in sorted(options):
                self._replies += bytes((IAC, verb, option))

    @staticmethod
    def greets(data: bytes) -> bool:
        return len(data) > 2 and data[0] == IAC and data[1] in (WILL, WONT, DO, DONT)

    def take_replies(self) -> bytes:
        replies, self._replies = bytes(self._replies), bytearray()
        return replies

    def encode(self, data: bytes) -> bytes:
        escaped = data.replace(b"\xff", b"\xff\xff")
        return escaped if BINARY in self._agreed[WILL] else re.sub(rb"\r(?!\n)", b"\r\0", escaped)

    def decode(self, received: bytes) -> bytes:
        data, self._unparsed = self._unparsed + received, b""
        text, at = bytearray(), 0
        while (mark := data.find(IAC, at)) >= 0:
            text += self._plain(data[at:mark])
            if not (command := _COMMAND.match(data, mark)):
                self._unparsed = data[mark:] if len(data) - mark < _LONGEST_COMMAND else b""
                return bytes(text)
            if data[mark + 1] == IAC:
                text += self._plain(b"\xff")
            elif data[mark + 1] >= WILL:
                self._negotiate(data[mark + 1], data[mark + 2])
            at = command.end()
        return bytes(text + self._plain(data[at:]))

    def _plain(self, data: bytes) -> bytes:
        if not data or BINARY in self._agreed[DO]:
            return data
        padded, self._after_return = self._after_return, data.endswith(b"\r")
        return (data.removeprefix(b"\0") if padded else data).replace(b"\r\0", b"\r")

    def _negotiate(self, heard: int, option: int) -> None:
        yes, no = (DO, DONT) if heard in (WILL, WONT) else (WILL, WONT)
        agreed, was_asked = self._agreed[yes], option in self._asked[yes]
        self._asked[yes].discard(option)
        # Only a change is answered, and never an answer, or the two ends would talk for ever.
        if heard in (WONT, DONT):
            if option in agreed:
                agreed.remove(option)
                self._replies += bytes((IAC, no, option))
        elif option not in self._wanted[yes]:
            self._replies += bytes((IAC, no, option))
        elif option not in agreed:
            agreed.add(option)
            if not was_asked:
                self._replies += bytes((IAC, yes, option))
            if option == COM_PORT and self._baud:
                self._set_port(self._baud)

    def _set_port(self, baud: int) -> None:
        for setting in (
            bytes((_SET_BAUD, *baud.to_bytes(4))),
            bytes((_SET_DATA_BITS, 8)),
            bytes((_SET_PARITY, _NO_PARITY)),
            bytes((_SET_STOP_BITS, 1)),
        ):
            body = setting.replace(b"\xff", b"\xff\xff")
            self._replies += bytes((IAC, SB, COM_PORT, *body, IAC, SE))
