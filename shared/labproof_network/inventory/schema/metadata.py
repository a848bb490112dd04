"""What every document says about itself."""

from typing import Annotated, Any

from msgspec import field

from .readers import matching, shape_of, takes, text, whole
from .reading import Record, invalid
from .scalars import read_element_name

_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_read_key = matching(
    rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?[a-z0-9](?:[-a-z0-9_.]{{0,61}}[a-z0-9])?",
    "a lower-case key of up to 63 characters, such as site or example.com/tier",
    317,
    "NV-N003",
)

RackUnits = Annotated[int, whole(1, 100)]


@takes(**shape_of(_read_key))
def _label_key(key: str) -> Any:
    if key.startswith("netviz.dev/"):
        raise invalid("labels under netviz.dev/ are reserved; choose another key", alias="NV-N003")
    return _read_key(key)


class Location(Record):
    site: str | None = None
    room: str | None = None
    rack: str | None = None
    position: RackUnits | None = None
    height: RackUnits = 1
    rack_height: RackUnits | None = None

    def __post_init__(self) -> None:
        for key in ("position", "rack_height"):
            if self.rack is None and getattr(self, key) is not None:
                raise invalid("this needs a 'rack' beside it", key, alias="NV-U004")


class Metadata(Record):
    name: Annotated[str, read_element_name]
    description: str | None = None
    location: Location | None = None
    labels: dict[Annotated[str, _label_key], Annotated[str, text(most=253)]] = field(
        default_factory=dict
    )
    annotations: dict[Annotated[str, _read_key], Annotated[str, text(most=4096)]] = field(
        default_factory=dict
    )

    def directives(self, name: str) -> list[str]:
        """The words of the annotation `netviz/<name>`, in either spelling of its key."""
        values = (self.annotations.get(f"{prefix}/{name}") for prefix in ("netviz", "netviz.dev"))
        return " ".join(filter(None, values)).replace(",", " ").replace(";", " ").split()
