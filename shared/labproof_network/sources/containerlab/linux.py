"""What a node's links and its `ip` and `sysctl` commands do to it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from ..drafts import Draft, LineIn, Stated, Text
from ..secrets import REMOVED, mask
from ..specs import add_address, interface_named, refusal
from .ip_commands import Iproute
from .links import End

_FORWARDING = {
    "net.ipv4.ip_forward": "ipv4",
    "net.ipv4.conf.all.forwarding": "ipv4",
    "net.ipv6.conf.all.forwarding": "ipv6",
}
_HARMLESS = re.compile(r"sleep [\d.]+|true|sysctl (?:-w )?net\.ipv6\.conf\.\w+\.disable_ipv6=0")
_IPROUTE = re.compile(r"ip (?:-\S+ )*(?:a|l|r|n)[a-z]* ")
_SMALL_SYSCTL = re.compile(r"sysctl (?:-[wq] )*net\.[\w.]+=[0-9]{1,3}")
_BRANCHES = re.compile(r"\b(?:if|for|while|until|case)\b")
_NEEDS_A_SHELL = re.compile(r"[|<>`$(){}*#\\]|(?<!&)&(?!&)")


class Machine:
    """A step takes effect whole, or not at all and is listed."""

    def __init__(self, draft: Draft, *, is_managed: bool) -> None:
        self.kind, self.spec, self.listed = draft.kind, draft.spec, list[Text]()
        self._ip = Iproute(has_management_route=is_managed)

    def plug(self, name: str, end: End, *, is_linux: bool) -> None:
        if interface_named(self.spec, name) is None:
            self.spec["interfaces"].append(Stated(end.line, name=name, type="ethernet"))
        if end.leads_to:
            entry = f"{name} leads to {end.leads_to}, which is outside the lab"
            self.listed.append(Text(entry, end.line))
        for key, value in end.settings.items():
            shown = f"link of {name} > {key} {value}"
            with self._step(Text(shown, end.line)):
                port = interface_named(self.spec, name)
                assert isinstance(port, Stated)
                if key == "mac" or (key == "mtu" and is_linux):
                    port.put(key, int(value) if key == "mtu" else value, end.line)
                elif key != "mtu":
                    add_address(port, value, end.line)
                    entry = f"{shown} (taken to be set, which depends on the node's kind)"
                    self.listed.append(Text(entry, end.line))

    def run(self, script: str, line: LineIn, *, is_linux: bool = True) -> None:
        for command in _commands(script):
            if _HARMLESS.fullmatch(command):
                continue
            with self._step(_shown(command, line)):
                if not is_linux or _NEEDS_A_SHELL.search(command):
                    raise ValueError
                program, *words = shlex.split(command)
                if posixpath.basename(program) == "ip":
                    self._ip.run(self.spec, words, line)
                elif posixpath.basename(program) == "sysctl":
                    self._sysctl(words, line)
                else:
                    raise ValueError

    def settle_forwarding(self, line: LineIn) -> None:
        """A container inherits IPv4 forwarding from its host, where Docker turns it on."""
        addressed = [i for i in self.spec["interfaces"] if "ipv4" in i and i["type"] != "loopback"]
        if "forwarding" not in self.spec and len(addressed) > 1:
            self.spec["forwarding"] = Stated(line, ipv4=True, ipv6=False)
            entry = "with no net.ipv4.ip_forward, this is taken to route IPv4, as under Docker"
            self.listed.append(Text(entry, line))
        if len(addressed) > 1 and any(self.spec["forwarding"].values()):
            self.kind = "router"

    def _sysctl(self, words: list[str], line: LineIn) -> None:
        for word in (word for word in words if word not in ("-w", "-q")):
            key, _, value = word.partition("=")
            if key not in _FORWARDING or value not in ("0", "1"):
                raise ValueError
            forwarding = self.spec.setdefault("forwarding", Stated(line, ipv4=True, ipv6=False))
            forwarding.put(_FORWARDING[key], value == "1", line)

    @contextmanager
    def _step(self, entry: Text) -> Iterator[None]:
        before, count = deepcopy(self.spec), len(self.listed)
        try:
            yield
            reason = refusal(self.kind, self.spec)
        except ValueError:
            reason = ""
        except LookupError as error:
            reason = str(error)
        if reason is not None:
            remark = f" ({reason})" if reason and not entry.secret else ""
            self.spec, self.listed[count:] = (
                before,
                [Text(entry + remark, entry.line, entry.secret)],
            )


def _commands(script: str) -> list[str]:
    """containerlab runs no shell of its own, so only `sh -c` holds several commands."""
    shell = re.fullmatch(r"""(?:\S*/)?(?:ba|a)?sh -c (["'])([^"']*)\1""", script.strip())
    parts = [script]
    if shell and not (_NEEDS_A_SHELL.search(shell[2]) or _BRANCHES.search(shell[2])):
        parts = re.split(r"&&|[;\n]", shell[2])
    return [" ".join(part.split()) for part in parts if part.strip()]


def _shown(command: str, line: LineIn) -> Text:
    """Any argument of an unknown program may be a password, so only its name is kept."""
    if _SMALL_SYSCTL.fullmatch(command):
        return Text(f"exec > {command}", line)
    if _IPROUTE.match(command):
        shown = mask(command)
        return Text(f"exec > {shown}", line, "" if shown == command else command)
    program = re.match(r"[\w./-]*", command)
    assert program
    secret = command[program.end() :]
    return Text(f"exec > {program[0]}{f' {REMOVED}' if secret else ''}", line, secret)
