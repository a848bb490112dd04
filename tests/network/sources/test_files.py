"""Files as tools and terminals leave them, other vendors' files, and secrets."""

import pytest

from labproof_network.sources.configs.device import read_configuration
from labproof_network.sources.labels import UNSUPPORTED
from tests.network.sources.networks import CORE, EDGE, JUNOS, LEAF, line_with, listed, spec_of

ERASED = " --More-- " + "\b" * 9 + " " * 8 + "\b" * 9
SESSION = """\
Authorised users only
Username: admin
edge>enable
Password:
edge#show version
Cisco IOS Software, Version 15.2
edge#show running-config
Building configuration...

Current configuration : 1200 bytes
{}
edge#show ip interface brief
Interface  IP-Address
edge#
"""


def document(text):
    return read_configuration("r1.cfg", text).document()


def paged(pager, keeps_indent):
    return "\n".join(pager + (line if keeps_indent else line.lstrip()) for line in EDGE.split("\n"))


@pytest.mark.parametrize(
    "text",
    [
        SESSION.format(EDGE),
        f"!RANCID-CONTENT-TYPE: cisco\n!\n!Chassis type: 2911\n{EDGE}",
        f"! Cisco IOS Software, Version 15.2\n! Last configuration change\n{EDGE}",
        EDGE.replace("^C", "\x03"),
        EDGE.replace("^C", "%"),
        EDGE.replace("\n ", "\n\t").replace("\n", "  \n"),
        EDGE.replace("\n ", "\n"),
        EDGE.replace("\n", "\n\n"),
        "  " + EDGE.replace("\n", "\n  "),
        EDGE.replace("\n ip a", "\n\x1b[7m --More-- \x1b[27m\n\x1b[K ip a"),
        EDGE.replace("interface Gigabit", "int Gigabit").replace("GigabitEthernet", "gi"),
        paged(ERASED, keeps_indent=True),
        paged(" --More--         ", keeps_indent=False),
        "".join(f"edge(config)#{line.strip()}\n" for line in EDGE.split("\n")[8:]).replace(
            "edge(config)#interface Loop", "hostname edge\nedge(config)#interface Loop"
        ),
    ],
    ids=range(14),
)
def test_a_file_as_it_is_really_saved_means_the_same(text):
    assert document(text) == document(EDGE)


def test_lines_are_those_of_the_file():
    text = SESSION.format(EDGE)
    lines = read_configuration("edge.log", text).lines()
    path = ("spec", "interfaces", 2, "ipv4", "access_list_in")
    assert lines[path] == ("edge.log", line_with(text, "access-group"))


def test_a_banner_that_never_ends_hides_nothing():
    spec = spec_of("ios", "banner motd ^C\nKeep out\nip route 10.0.0.0 255.0.0.0 Null0\n")
    assert listed(spec) == ["banner motd <hidden>", "<hidden> out"] and spec["routes"]


def test_an_eos_banner_ends_at_eof():
    assert document(LEAF.replace("vlan 20", "banner login\nvlan 30\nEOF\nvlan 20")) == document(
        LEAF
    )


@pytest.mark.parametrize(("text", "platform"), [(EDGE, "ios"), (CORE, "frr"), (LEAF, "eos")])
def test_the_platform_is_recognised(text, platform):
    assert document(text)["spec"]["configuration"]["platform"] == platform


def test_a_guess_at_the_platform_is_said():
    assert "read as ios" in listed(document("router bgp 1\n")["spec"])[0]


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        (JUNOS, "junos"),
        ("set system host-name fw\n", "junos"),
        ("feature bgp\ninterface Ethernet1/1\n  no switchport\n  ip address 10.0.0.1/24\n", "nxos"),
        ("hostname a\ninterface GigabitEthernet0/0/0/0\n ipv4 address 10.0.0.1/24\n", "iosxr"),
        ("interface GigabitEthernet0/0\n nameif outside\n", "asa"),
        ("#RANCID-CONTENT-TYPE: mikrotik\n", "mikrotik"),
        ("Dear reader\n", "unknown"),
    ],
)
def test_another_vendor_is_named_and_not_read(text, platform):
    found = document(text)
    assert found["metadata"]["labels"] == {UNSUPPORTED: platform}
    assert listed(found["spec"])[0].startswith("unsupported")
    assert found != document(text + "another line\n")


@pytest.mark.parametrize("platform", ["ios", "eos", "frr"])
@pytest.mark.parametrize(
    "lines",
    [
        "enable password Hush",
        "snmp-server host 10.0.0.1 version 2c Hush",
        "tacacs server A\n key 7 Hush",
        "key chain K\n key 1\n  key-string Hush",
        "crypto isakmp key Hush address 10.0.0.1",
        "crypto ikev2 keyring K\n peer P\n  pre-shared-key local Hush",
        "vtp password Hush",
        "event manager environment _login Hush",
        "kron policy-list A\n cli copy run ftp://me:Hush@10.0.0.1/a",
        "daemon X\n exec /bin/x -ingestauth=key,Hush",
        "interface Eth0\n ip ospf authentication-key Hush",
        "interface Eth0\n standby 1 authentication Hush",
        "interface Eth0\n ip nhrp authentication Hush",
        "interface Eth0\n ppp pap sent-username me password 0 Hush",
        "interface Eth0\n description the password is Hush",
        "interface Tunnel0\n description psk: Hush\n tunnel key Hush",
        "router isis\n area-password Hush",
        "router bgp 1\n neighbor 10.0.0.1 password Hush",
        "router ospf 1\n area 1 virtual-link 10.0.0.1 message-digest-key 1 md5 Hush",
        "-----BEGIN PRIVATE KEY-----\nHush\n-----END PRIVATE KEY-----",
        "! the password is Hush",
    ],
)
def test_no_secret_is_kept(platform, lines):
    assert "Hush" not in str(spec_of(platform, lines))
