"""What a configuration's commands have said so far, in the vendor's own terms."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ..drafts import Stated, as_name
from .dialects import Dialect
from .names import interface_name


@dataclass
class Settings:
    dialect: Dialect
    system: Stated = field(default_factory=Stated)
    interfaces: dict[str, Stated] = field(default_factory=dict)
    vlans: dict[int, Stated] = field(default_factory=dict)
    vrfs: dict[str, Stated] = field(default_factory=dict)
    routes: list[Stated] = field(default_factory=list)
    ospf: dict[tuple[str | None, str], Stated] = field(default_factory=dict)
    """By VRF and address family."""
    bgp: dict[str | None, Stated] = field(default_factory=dict)
    lists: defaultdict[str, dict[str, Stated]] = field(default_factory=lambda: defaultdict(dict))
    """Access lists, route maps and the like: by their key in a device's spec, then by name."""
    doubts: dict[int, str] = field(default_factory=dict)
    """Lines that were read and are still to be listed as not understood, each with why."""
    conditions: list[tuple[int, str, Callable[[], object]]] = field(default_factory=list)
    """Lines to doubt, each with why, if a test holds once the whole file has been read."""
    remarks: list[str] = field(default_factory=list)
    """What had to be assumed because a line is missing."""

    def doubt(self, line: int | None, reason: str = "") -> None:
        if line:
            self.doubts[line] = reason

    def interface(self, written: str, line: int | None) -> Stated:
        name = interface_name(written, self.dialect.name)
        return self.interfaces.setdefault(name, Stated(line, name=name))

    def interface_named(self, written: str, line: int) -> str:
        """Linux has its interfaces whether or not FRR's configuration has a section for them."""
        if self.dialect.name == "frr":
            self.interface(written, line)
        return interface_name(written, self.dialect.name)

    def vrf(self, written: str | None, line: int) -> str | None:
        """The VRF's name in the inventory, which is None for the global table."""
        if written in (None, "default"):
            return None
        name = as_name(str(written))
        if (
            self.vrfs.setdefault(name, Stated(line, name=name, written=written))["written"]
            != written
        ):
            raise ValueError("two VRFs would have one name")
        return name

    def named_list(self, kind: str, name: str, line: int) -> Stated:
        return self.lists[kind].setdefault(name, Stated(line, name=name, entries={}))
