"""Radios."""

from typing import Annotated, Any, Literal

from .readers import number, takes, text, whole
from .reading import Record, invalid, require_unique
from .scalars import Mac, VlanId

_CHANNELS = {
    "2.4GHz": {*range(1, 15)},
    "5GHz": {*range(32, 145, 4), *range(149, 178, 4)},
    "6GHz": {*range(1, 234, 4)},
}
_WIDEST_MHZ = {"2.4GHz": 40, "5GHz": 160, "6GHz": 320}
_CHANNEL_ZERO_MHZ = {"2.4GHz": 2407, "5GHz": 5000, "6GHz": 5950}
_CHANNEL_14_MHZ = 2484
_NEEDS_BAND = "this needs a 'band' beside it"
_read_text = text(1, alias="NV-W001")


@takes("text", "string", minLength=1, maxLength=32)
def _ssid(value: Any) -> Any:
    if (size := len(_read_text(value).encode(errors="replace"))) > 32:
        raise invalid(f"an SSID holds up to 32 bytes, and this takes {size}", alias="NV-W001")
    return value


class Bss(Record):
    ssid: Annotated[str, _ssid]
    bssid: Mac | None = None
    vlan: VlanId | None = None
    security: Literal["open", "wpa2-psk", "wpa2-eap", "wpa3-psk", "wpa3-eap"] | None = None
    hidden: bool = False


class Wireless(Record):
    role: Literal["ap", "station", "mesh"]
    band: Literal["2.4GHz", "5GHz", "6GHz"] | None = None
    channel: Annotated[int, whole(1, 233)] | None = None
    width_mhz: Literal[20, 40, 80, 160, 320] | None = None
    tx_power_dbm: Annotated[float, number(-30, 40)] | None = None
    bss: tuple[Bss, ...] = ()

    def __post_init__(self) -> None:
        if self.channel and self.channel not in _CHANNELS.get(self.band or "", ()):
            problem = f"{self.band} has no channel {self.channel}" if self.band else _NEEDS_BAND
            raise invalid(problem, "channel", alias="NV-W003")
        if self.width_mhz and self.width_mhz > _WIDEST_MHZ.get(self.band or "", 0):
            problem = f"{self.band} has no room for that width" if self.band else _NEEDS_BAND
            raise invalid(problem, "width_mhz", alias="NV-W004")
        require_unique([bss.ssid for bss in self.bss], "NV-W005", "bss", key="ssid")
        require_unique([bss.bssid for bss in self.bss], "NV-W005", "bss", key="bssid")
        if self.role != "ap" and len(self.bss) > 1:
            raise invalid(f"a {self.role} radio joins only one BSS", "bss", alias="NV-W006")

    @property
    def spectrum(self) -> tuple[int, int] | None:
        """The lowest and highest MHz in use, centred on the primary channel."""
        if self.band is None or self.channel is None:
            return None
        centre = _CHANNEL_ZERO_MHZ[self.band] + 5 * self.channel
        if (self.band, self.channel) == ("2.4GHz", 14):
            centre = _CHANNEL_14_MHZ
        half = (self.width_mhz or 20) // 2
        return centre - half, centre + half
