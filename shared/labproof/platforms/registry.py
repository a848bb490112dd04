"""Every known platform. To add one, describe it in `PLATFORMS`."""

from labproof.platforms.description import Platform

LINUX = Platform(
    "linux",
    shell="posix",
    aliases=("debian", "ubuntu", "raspbian", "fedora", "rhel", "centos", "suse"),
    match_anywhere=True,
)
MACOS = Platform("macos", shell="posix")
WINDOWS = Platform("windows", shell="cmd")

# The first match wins. Linux is last because its names also count inside another platform's.
PLATFORMS = (
    Platform("ios", shell="none"),
    Platform("iosxe", shell="none"),
    Platform("iosxr", shell="none"),
    Platform("nxos", shell="none", aliases=("nx-os",)),
    Platform("eos", shell="none"),
    Platform("junos", shell="none"),
    Platform("routeros", shell="none"),
    WINDOWS,
    MACOS,
    LINUX,
)


def find_platform(declared: str | None) -> Platform | None:
    """The platform that a device's `platform` names, or None if it names no known one."""
    return next((platform for platform in PLATFORMS if platform.matches(declared)), None)
