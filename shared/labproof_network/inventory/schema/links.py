"""Cables and tunnels."""

from typing import Annotated, Literal, NamedTuple

from .readers import number, one_of, whole
from .reading import Count, Record, invalid, require_unique
from .scalars import LinkEnd, Mtu, Reference, Speed, TransportPort
from .style import Style


class Encapsulation(NamedTuple):
    port: int | None
    overhead: int
    encrypts: bool = False
    carries_frames: bool = False


ENCAPSULATIONS = {
    "wireguard": Encapsulation(51820, 80, encrypts=True),
    "ipsec": Encapsulation(None, 73, encrypts=True),
    "openvpn": Encapsulation(1194, 69, encrypts=True),
    "pptp": Encapsulation(None, 40),
    "l2tp": Encapsulation(1701, 40, carries_frames=True),
    "gre": Encapsulation(None, 24),
    "vxlan": Encapsulation(4789, 50, carries_frames=True),
    "geneve": Encapsulation(6081, 50, carries_frames=True),
}
SECRET_KEYS = frozenset(
    (
        *("key", "private_key", "public_key", "psk", "preshared_key", "pre_shared_key"),
        *("password", "passphrase", "secret", "certificate"),
    )
)


class CableSpec(Record):
    endpoints: Annotated[tuple[LinkEnd, ...], Count(2, 2, "NV-C001")]
    medium: Literal["copper", "fiber", "wireless"]
    speed: Speed | None = None
    duplex: Literal["full", "half"] = "full"
    length_m: Annotated[float, number(0)] | None = None
    category: str | None = None
    connector: str | None = None
    label: str | None = None
    style: Style | None = None

    def __post_init__(self) -> None:
        if self.medium == "wireless":
            for key in ("length_m", "category"):
                if getattr(self, key) is not None:
                    raise invalid(f"a wireless link has no {key}", key, alias="NV-C007")


class TunnelSpec(Record):
    type: Annotated[str, one_of(ENCAPSULATIONS)]
    endpoints: Annotated[tuple[LinkEnd, ...], Count(least=2, alias="NV-T001")]
    over: Reference | None = None
    mode: Literal["tunnel", "transport"] | None = None
    vni: Annotated[int, whole(0, 2**24 - 1)] | None = None
    port: TransportPort | None = None
    mtu: Mtu | None = None
    encrypted: bool | None = None
    cipher: str | None = None
    auth: Literal["psk", "certificate", "public-key", "password"] | None = None
    label: str | None = None
    style: Style | None = None

    def __post_init__(self) -> None:
        require_unique(self.endpoints, "NV-T001", "endpoints")
        if (self.type in ("vxlan", "geneve")) != (self.vni is not None):
            problem = "vxlan and geneve need a vni, and no other type takes one"
            raise invalid(problem, "vni", alias="NV-T007")
        if self.type in ("ipsec", "l2tp"):
            self.mode = self.mode or "tunnel"
        elif self.mode:
            raise invalid("only ipsec and l2tp have a mode", "mode", alias="NV-T008")
        if self.port and self.encapsulation.port is None:
            raise invalid(f"{self.type} runs on IP itself, with no port", "port", alias="NV-T008")
        self.port = self.port or self.encapsulation.port
        if self.encrypted is None:
            self.encrypted = self.encapsulation.encrypts
        authenticates = self.encrypted or self.encapsulation.encrypts
        for key, applies in (("cipher", self.encrypted), ("auth", authenticates)):
            if not applies and getattr(self, key) is not None:
                problem = "this tunnel is not encrypted; remove this, or say 'encrypted: true'"
                raise invalid(problem, key, alias="NV-T009")

    @property
    def encapsulation(self) -> Encapsulation:
        return ENCAPSULATIONS[self.type]
