"""Every known platform. To add one, describe it in `PLATFORMS`."""

from labproof.platforms import command_lines
from labproof.platforms.description import Platform

LINUX = Platform(
    "linux",
    shell="posix",
    aliases=("debian", "ubuntu", "raspbian", "fedora", "rhel", "centos", "suse"),
    match_anywhere=True,
)
MACOS = Platform("macos", shell="posix")
WINDOWS = Platform("windows", shell="cmd")
IOS = Platform(
    "ios", shell="none", aliases=("cisco_ios", "cisco.ios.ios"), command_line=command_lines.IOS
)
IOS_XE = Platform(
    "iosxe",
    shell="none",
    aliases=("ios-xe", "cisco_xe", "cisco_iosxe", "cisco_ios_xe"),
    command_line=command_lines.IOS,
)
NX_OS = Platform(
    "nxos",
    shell="none",
    aliases=("nx-os", "cisco_nxos", "cisco_nx_os", "cisco.nxos.nxos"),
    command_line=command_lines.NX_OS,
)
EOS = Platform(
    "eos", shell="none", aliases=("arista_eos", "arista.eos.eos"), command_line=command_lines.EOS
)
JUNOS = Platform(
    "junos",
    shell="none",
    aliases=("juniper", "juniper_junos", "junipernetworks.junos.junos"),
    command_line=command_lines.JUNOS,
)
FRR = Platform(
    "frr",
    shell="none",
    aliases=("frrouting", "vtysh", "frr.frr.frr"),
    command_line=command_lines.FRR,
)

# The first match wins, so IOS comes after its relatives, whose names start with its own. Linux is
# last because its names also count inside another platform's. The aliases are netmiko's, NAPALM's
# and Ansible's; a suffix such as netmiko's `_ssh` is read as a version is.
PLATFORMS = (
    IOS_XE,
    Platform(
        "iosxr",
        shell="none",
        aliases=("ios-xr", "cisco_xr", "cisco_iosxr", "cisco_ios_xr", "cisco.iosxr.iosxr"),
    ),
    IOS,
    NX_OS,
    EOS,
    JUNOS,
    FRR,
    Platform(
        "routeros", shell="none", aliases=("mikrotik_routeros", "community.routeros.routeros")
    ),
    WINDOWS,
    MACOS,
    LINUX,
)


def find_platform(declared: str | None) -> Platform | None:
    """The platform that a device's `platform` names, or None if it names no known one."""
    return next((platform for platform in PLATFORMS if platform.matches(declared)), None)
