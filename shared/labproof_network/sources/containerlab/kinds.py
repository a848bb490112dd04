"""The kinds of node whose configurations can be read, and what they call their ports."""

import re

from ..configs.names import interface_name

LINUX = "linux"
BRIDGES = ("bridge", "ovs-bridge")
PLATFORMS = {
    **dict.fromkeys(("ceos", "arista_ceos"), "eos"),
    **dict.fromkeys(("cisco_csr1000v", "vr-csr", "vr-cisco_csr1000v", "cisco_c8000v"), "iosxe"),
    "cisco_iol": "ios",
}


def port_name(kind: str, written: str) -> str:
    """The configuration's name for a port that a link gives by its Linux name or by an alias."""
    if (platform := PLATFORMS.get(kind)) is None:
        return written
    if platform == "eos" and (linux := re.fullmatch(r"eth?(\d+(?:_\d+)*)", written)):
        return "Management0" if linux[1] == "0" else f"Ethernet{linux[1].replace('_', '/')}"
    if not (linux := re.fullmatch(r"eth(\d{1,4})", written)):
        return interface_name(written, platform)
    number = int(linux[1])
    if platform == "ios":
        return f"Ethernet{number // 4}/{number % 4}"
    return f"GigabitEthernet{number + 1}"
