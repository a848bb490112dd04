"""A host's filter, as `iptables-save` prints it."""

import re
import shlex
from collections.abc import Callable, Container
from ipaddress import IPv4Network
from typing import Any

from labproof_network.inventory.schema.firewall import FilterRule
from labproof_network.inventory.schema.formats import LABPROOF
from labproof_network.inventory.schema.reading import InvalidError
from labproof_network.inventory.schema.records import record_reader

from ..drafts import LineIn, Stated, Text, bare
from ..secrets import HIDDEN, mask

_POLICY = re.compile(r"(?::|-P )(\S+) (ACCEPT|DROP|-)(?: \[\d+:\d+\])?")
_TABLES = ("*filter", "*nat", "*mangle", "*raw", "*security")
_ZONES = {"INPUT": "dst_zone", "OUTPUT": "src_zone"}
_MATCHES = ("tcp", "udp", "icmp", "state", "conntrack", "multiport", "comment")


def _prefix(word: str) -> str:
    return str(IPv4Network(word, strict=False))


def _ports(word: str) -> list[str]:
    return word.replace(":", "-").split(",")


# By option, its key in a rule and the reader of its argument.
_OPTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    **dict.fromkeys(("-s", "--source"), ("src", _prefix)),
    **dict.fromkeys(("-d", "--destination"), ("dst", _prefix)),
    **dict.fromkeys(
        ("-p", "--protocol"), ("protocol", lambda word: None if word == "all" else word)
    ),
    **dict.fromkeys(("--sport", "--sports", "--source-port"), ("src_ports", _ports)),
    **dict.fromkeys(("--dport", "--dports", "--destination-port"), ("dst_ports", _ports)),
    **dict.fromkeys(("--state", "--ctstate"), ("ct_state", lambda word: word.lower().split(","))),
    **dict.fromkeys(("-i", "--in-interface"), ("iif", str)),
    **dict.fromkeys(("-o", "--out-interface"), ("oif", str)),
    **dict.fromkeys(("-j", "--jump"), ("action", str.lower)),
    **dict.fromkeys(("--comment", "--reject-with", "--log-prefix"), ("", lambda word: None)),
}


def read_iptables(file: str, text: str, interfaces: Container[str]) -> tuple[Stated, list[Text]]:
    """The firewall, and the lines that it does not hold."""
    firewall = Stated(LineIn(file, 1), default_input="accept", rules=[])
    listed, table, count = [], "filter", 0
    for number, raw in enumerate(text.split("\n"), 1):
        at, line = LineIn(file, number), re.sub(r"^\[\d+:\d+\] ", "", " ".join(raw.split()))
        policy = _POLICY.fullmatch(line)
        if line.startswith("*"):
            table = line[1:] if line in _TABLES else HIDDEN
        elif policy and table == "filter" and policy[1] in (*_ZONES, "FORWARD"):
            verdict = "drop" if policy[2] == "DROP" else "accept"
            firewall.put(f"default_{policy[1].lower()}", verdict, at)
        elif line and line[0] != "#" and line != "COMMIT" and not (policy and policy[2] != "DROP"):
            count += 1
            try:
                firewall["rules"] += _rules(line, at, table, count * 10, interfaces)
            except (ValueError, KeyError, InvalidError):
                shown = mask(line, interfaces)
                entry = f"*{table} > {shown} (entry {count})"
                listed.append(Text(entry, at, "" if shown == line else line))
    if not text.strip():
        listed.append(Text("the file is empty, so all is taken to be accepted", LineIn(file, 1)))
    return firewall, listed


def _rules(
    line: str, at: int, table: str, priority: int, interfaces: Container[str]
) -> list[Stated]:
    command, chain, *words = shlex.split(line)
    if table != "filter" or command not in ("-A", "--append"):
        raise ValueError("not a filter's rule")
    rule = Stated(at, priority=priority, family="ipv4", **{_ZONES[chain]: "local"})
    for option, argument in zip(words[::2], words[1::2], strict=True):
        if not (option == "-m" and argument in _MATCHES):
            key, read = _OPTIONS[option]
            rule.put(key, read(argument), None)
    record_reader(FilterRule, LABPROOF)(bare(rule))
    named = [rule[key] for key in ("iif", "oif") if key in rule]
    if "lo" in named:
        return []  # No flow between two devices crosses the loopback.
    if not all(name in interfaces for name in named):
        raise ValueError("the host has no such interface")
    return [rule]
