"""Secrets in abbreviated commands, scripts, URLs and descriptions, and in any other place."""

import random
import string

import pytest

from labproof_network.sources.configs.device import read_configuration
from tests.network.sources.networks import CORE, EDGE, JUNOS, LEAF, listed, spec_of


@pytest.mark.parametrize("platform", ["ios", "eos", "frr"])
@pytest.mark.parametrize(
    "text",
    [
        "ena sec Hidden",
        "usern ops priv 15 sec Hidden",
        "snmp-ser host 10.0.0.1 Hidden",
        "router bgp 1\n nei 10.0.0.1 passw Hidden",
        "interface eth0\n ip ospf authentication-k Hidden",
        "cellular 0 lte profile create 1 apn chap ops Hidden",
        "event-handler X\n action bash snmpwalk -v2c -c Hidden h",
        "kron policy-list B\n cli copy run scp://u:a/Hidden@h/x",
        "ip ddns update method D\n add http://h/update?u=a&p=Hidden",
        "interface eth0\n description PPPoE ops pass: Hidden",
        "interface eth0\n description wifi_password=Hidden",
        "interface eth0\n description https://ops:Hidden@portal",
        "interface eth0\n description wifi passcode: Hidden",
        "vlan 5\n name psk=Hidden",
        "rmon event 1 log trap Hidden description up owner me",
        "snmp-server community\nHidden RO",
        "username ops secret 0 Long\nHidden\n ip pim sparse-mode",
        "router bgp 1\n neighbor 10.0.0.1 password\n Hidden",
        "ip nat pool fe80::1%Hidden",
    ],
)
def test_it_is_cut(platform, text):
    assert "Hidden" not in str(spec_of(platform, text))


@pytest.mark.parametrize("platform", ["ios", "eos", "frr"])
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("rmon event 1 trap 80417", "80417"),
        ("enable password 7\n02050648", "02050648"),
        ("enable password\n7 02050648", "02050648"),
        ("unheard-of host 10.0.0.1 unheard-of 10.0.0.1 80417", "80417"),
        ("enable password\nspeed", "speed"),
        ("interface Tunnel0\n ip nhrp authen backup", "backup"),
        ("interface eth0\n description SIM PIN 80417", "80417"),
        ("banner motd line call 80417", "80417"),
    ],
)
def test_a_secret_that_is_a_number_or_a_keyword_is_cut_too(platform, text, secret):
    assert secret not in str(spec_of(platform, text))


@pytest.mark.parametrize(("platform", "text"), [("ios", EDGE), ("frr", CORE), ("eos", LEAF)])
def test_no_word_of_a_line_that_is_not_understood_gets_out_wherever_it_stands(platform, text):
    rng, lines = random.Random(platform), text.split("\n")
    for _ in range(60):
        secret = "".join(rng.choices(string.ascii_letters + string.digits + "$%/._-", k=9))
        words = [*rng.choice(["", "log", "ip nat", "neighbor 10.0.23.1", "mpls"]).split(), secret]
        at = rng.randrange(len(lines))
        marked = [*lines[:at], " " * rng.randrange(3) + " ".join(words), *lines[at:]]
        assert secret not in str(spec_of(platform, "\n".join(marked)))


def test_keywords_values_and_names_that_the_inventory_has_are_shown():
    line = "ip nat inside source list USERS interface GigabitEthernet0/0 overload"
    pool = "ip nat pool {} 10.0.0.1 10.0.0.9 prefix-length 24"
    entries = listed(spec_of("ios", f"{line}\n{pool.format('MINE')}\n{EDGE}"))
    assert [entry.partition(" (")[0] for entry in entries] == [line, pool.format("<hidden>")]


def test_an_edit_of_frrs_logging_is_no_change():
    assert spec_of("frr", f"log commands\nagentx\n{CORE}") == spec_of("frr", CORE)


def test_the_fingerprint_of_an_unsupported_file_cannot_confirm_a_guess():
    texts = JUNOS, JUNOS.replace("JunosWord", "Guess")
    ours, guess = (read_configuration("fw", text).document() for text in texts)
    assert ours == guess
