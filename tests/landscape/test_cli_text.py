"""Reading a command line's output, and the difference between two configurations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.platforms.command_lines import EOS, FRR, IOS, JUNOS, NX_OS
from labproof_landscape.cli.difference import difference, without_secrets
from labproof_landscape.cli.screen import as_text, before_prompt, last_prompt


@pytest.mark.parametrize(
    ("command_line", "line", "wait"),
    [
        (IOS, "sw-1.lab>", "user"),
        (IOS, "sw1(config-if-range)#", "configuration"),
        (IOS, "Destination filename [startup-config]? ", "question"),
        (IOS, "System configuration has been modified. Save? [yes/no]: ", "question"),
        (IOS, " description uplink#", None),
        (NX_OS, "n9k(maint-mode)# ", "privileged"),
        (EOS, "leaf(s1)(config-if-Et1,3)#", "configuration"),
        (EOS, "[admin@leaf ~]$ ", "shell"),
        (FRR, "root@r1:/# ", "shell"),
        (JUNOS, "root@:RE:0% ", "shell"),
        (JUNOS, "---(more 45%)---", "more"),
        (JUNOS, "Reboot the system ? [yes,no] (no) ", "question"),
    ],
)
def test_what_a_line_waits_for(command_line, line, wait):
    prompt = last_prompt(b"output\r\n" + line.encode(), command_line)
    assert (prompt and prompt.wait) == wait


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(" abc#>%[]-", max_size=12), max_size=6))
def test_output_comes_back_as_it_was_printed(lines):
    output = "".join(f"{line}\n" for line in lines)
    seen = output.replace("\n", "\r\n").encode() + b"\x1b[?2004hsw#"
    assert before_prompt(as_text(seen), last_prompt(seen, IOS), IOS) == output


@pytest.mark.parametrize(
    ("command_line", "output", "rejected"),
    [
        (IOS, "     ^\n% Invalid input detected at '^' marker.\n", True),
        (IOS, "%Error opening tftp://x (Timed out)\n", True),
        (IOS, "%LINK-3-UPDOWN: Interface Gi0/1, changed state to up\n", False),
        (IOS, "% Access VLAN does not exist. Creating vlan 30\n", False),
        (IOS, "a\nb\nc\n% quoted in a banner\nd\ne\n", False),
        (JUNOS, "          ^\nsyntax error, expecting <command>.\n", True),
        (JUNOS, "warning: statement not found\n", False),
    ],
)
def test_errors(command_line, output, rejected):
    assert command_line.rejects(output) is rejected


def test_a_difference_names_its_sections_and_ignores_what_changes_by_itself():
    before = "! Last change 10:00\ninterface A\n mtu 9000\ninterface B\n mtu 1500\n"
    after = "! Last change 10:01\ninterface A\n mtu 9000\ninterface B\n mtu 9000\n"
    assert difference(before, after) == " interface B\n- mtu 1500\n+ mtu 9000\n"
    assert difference(before, before) == ""


@pytest.mark.parametrize(
    "line",
    [
        "+enable secret 9 HIDDEN",
        "-username a privilege 15 password 7 HIDDEN",
        "+snmp-server community HIDDEN RO",
        "+snmp-server host 192.0.2.1 version 2c HIDDEN",
        "+snmp-server user a g v3 auth sha HIDDEN priv aes 128 HIDDEN",
        "+ ip ospf message-digest-key 1 md5 HIDDEN",
        "+ key-string HIDDEN",
        "+crypto isakmp key HIDDEN address 192.0.2.1",
        "+ standby 1 authentication HIDDEN",
        "+ wpa-psk ascii 0 HIDDEN",
        "+ path ftp://me:HIDDEN@192.0.2.1/",
        "+set snmp community HIDDEN authorization read-only",
        '+set system root-authentication encrypted-password "$6$HIDDEN"',
        '+set security ike policy p pre-shared-key ascii-text "$9$HIDDEN"',
        '+set something new "$9$HIDDEN"',
    ],
)
def test_no_secret_is_left(line):
    assert "HIDDEN" not in without_secrets(line)


def test_other_lines_are_left_alone():
    text = "+ set community 65000:1\n+key chain a\n+ neighbor x send-community both\n"
    assert without_secrets(text) == text
