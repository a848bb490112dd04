"""Telnet (RFC 854, 856) and its serial port option (RFC 2217), as bytes in and bytes out.

It does no I/O, so a port can be watched for a telnet greeting and otherwise stay raw, and the
last words of a concentrator that hangs up are kept.
"""

import re

from labproof_landscape.errors import DeviceError

IAC, SE, BREAK, SB, WILL, WONT, DO, DONT = 255, 240, 243, 250, 251, 252, 253, 254
BINARY, ECHO, SUPPRESS_GO_AHEAD, COM_PORT = 0, 1, 3, 44

_COMMAND = re.compile(
    rb"\xff(?:[\xfb-\xfe].|\xfa(?:[^\xff]|\xff[^\xf0])*\xff\xf0|[^\xfa-\xfe])", re.DOTALL
)
_LONGEST_COMMAND = 1024
_SET_BAUD, _SET_DATA_BITS, _SET_PARITY, _SET_STOP_BITS, _SET_CONTROL = 1, 2, 3, 4, 5
_NO_PARITY, _BREAK_ON, _BREAK_OFF = 1, 5, 6
_ANSWER = 100
"""A server answers a setting under its number plus this, with the value that is in force."""
_SETTINGS = {
    _SET_BAUD: "baud rate",
    _SET_DATA_BITS: "data bits",
    _SET_PARITY: "parity",
    _SET_STOP_BITS: "stop bits",
}


class Telnet:
    """With a `baud`, it also sets the far port to that speed and 8N1. A refusal is an error."""

    def __init__(self, baud: int | None = None) -> None:
        self._baud = baud
        ours = {BINARY, SUPPRESS_GO_AHEAD, *([COM_PORT] if baud else [])}
        self._wanted = {WILL: ours, DO: {BINARY, SUPPRESS_GO_AHEAD, ECHO}}
        self._asked = {verb: set(options) for verb, options in self._wanted.items()}
        self._agreed: dict[int, set[int]] = {WILL: set(), DO: set()}
        self._unanswered: dict[int, int] = {}
        self._unparsed = b""
        self._after_return = False
        self._replies = bytearray()
        for verb, options in self._wanted.items():
            for option in sorted(options):
                self._replies += bytes((IAC, verb, option))

    @staticmethod
    def greets(data: bytes) -> bool:
        return len(data) > 2 and data[0] == IAC and data[1] in (WILL, WONT, DO, DONT)

    @property
    def controls_port(self) -> bool:
        return COM_PORT in self._agreed[WILL]

    @property
    def is_settled(self) -> bool:
        """Whether the server has declined RFC 2217, or else has confirmed every setting."""
        return COM_PORT not in self._asked[WILL] and not self._unanswered

    def line_break(self, *, on: bool) -> bytes:
        """Plain telnet has only a whole break, whose length the server chooses."""
        if self.controls_port:
            return _port_command(_SET_CONTROL, bytes([_BREAK_ON if on else _BREAK_OFF]))
        return bytes((IAC, BREAK)) if on else b""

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
            elif command[0].startswith(bytes((IAC, SB, COM_PORT))):
                self._check_answer(command[0][3:-2].replace(b"\xff\xff", b"\xff"))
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
        self._unanswered = {
            _SET_BAUD: baud,
            _SET_DATA_BITS: 8,
            _SET_PARITY: _NO_PARITY,
            _SET_STOP_BITS: 1,
        }
        for setting, value in self._unanswered.items():
            self._replies += _port_command(
                setting, value.to_bytes(4 if setting == _SET_BAUD else 1)
            )

    def _check_answer(self, answer: bytes) -> None:
        setting, value = int.from_bytes(answer[:1]) - _ANSWER, int.from_bytes(answer[1:])
        if (wanted := self._unanswered.pop(setting, value)) != value:
            raise DeviceError(
                f"the concentrator refuses to set the {_SETTINGS[setting]} to {wanted}, "
                f"and answers {value}"
            )


def _port_command(setting: int, value: bytes) -> bytes:
    return bytes((IAC, SB, COM_PORT, setting, *value.replace(b"\xff", b"\xff\xff"), IAC, SE))
