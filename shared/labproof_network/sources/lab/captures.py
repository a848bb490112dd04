"""What a device printed when it was read, and what was made of that."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..drafts import Draft

Aspect = Literal["interfaces", "routes", "forwarding", "switching", "vlans", "routing", "filters"]
NOT_INSTALLED = "it is not installed"


class Neighbour(NamedTuple):
    """Heard over LLDP on `port`. The far port goes by any of `far_ports`: a name, or a MAC."""

    port: str
    system: str
    far_ports: tuple[str, ...]


@dataclass
class Capture:
    """`platform` is `linux` or that of a configuration, and None if the device cannot be read."""

    device: str
    platform: str | None
    role: str | None = None
    is_twin: bool = False
    outputs: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """By the same keys as `outputs`, why there is none."""
    neighbours: list[Neighbour] = field(default_factory=list)


class Veth(NamedTuple):
    kernel: str
    own_index: int
    peer_index: int


@dataclass
class Observation:
    """With no `draft`, the device was not seen at all."""

    capture: Capture
    draft: Draft | None = None
    hostname: str = ""
    unseen: dict[Aspect, str] = field(default_factory=dict)
    """Why each aspect that the draft does not show is missing."""
    switched: dict[str, str] = field(default_factory=dict)
    """The switch ports of a Linux device, each with why its VLANs do not show, if they do not."""
    veths: dict[str, Veth] = field(default_factory=dict)
