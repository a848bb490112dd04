"""How the text of a device's `platform` is read."""

import pytest

from labproof.platforms import LINUX, PLATFORMS, find_platform
from labproof_landscape.ssh.shells import SHELLS, usual_shell


@pytest.mark.parametrize(
    ("declared", "shell", "is_linux"),
    [
        (None, "posix", False),
        ("freebsd", "posix", False),
        ("macos", "posix", False),
        ("Ubuntu-22.04", "posix", True),
        ("almalinux9", "posix", True),
        ("openSUSE", "posix", True),
        ("Windows11", "cmd", False),
        ("IOS-XE", "none", False),
        ("iosxr_7", "none", False),
        ("NX-OS9", "none", False),
        ("iosv", "posix", False),
        ("eos-linux", "none", True),
    ],
)
def test_a_platform_is_read_whatever_its_case_and_version(declared, shell, is_linux):
    assert usual_shell(declared) is SHELLS[shell]
    assert LINUX.matches(declared) is is_linux


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("ios", "ios cisco_ios cisco_ios_telnet cisco.ios.ios Cisco-IOS"),
        ("iosxe", "iosxe IOS-XE cisco_xe cisco_iosxe cisco_ios_xe"),
        ("iosxr", "iosxr iosxr_netconf cisco_xr cisco.iosxr.iosxr"),
        ("nxos", "nxos nxos_ssh cisco_nxos cisco.nxos.nxos"),
        ("eos", "eos arista_eos arista.eos.eos"),
        ("junos", "junos juniper juniper_junos junipernetworks.junos.junos"),
        ("frr", "frr FRRouting frr.frr.frr vtysh"),
    ],
)
def test_the_names_of_netmiko_napalm_and_ansible(name, spellings):
    for spelling in spellings.split():
        assert find_platform(spelling).name == name
        assert usual_shell(spelling) is SHELLS["none"]


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_no_platform_hides_a_name_of_another(platform):
    for name in (platform.name, *platform.aliases):
        assert find_platform(name) is platform
