"""FRR's `daemons` file, which can switch off a protocol that `frr.conf` configures."""

import re
from collections.abc import Iterator

from ..drafts import Draft, LineIn, Text

DAEMONS_FILE = "daemons"
_PROTOCOLS = {"bgpd": "bgp", "ospfd": "ospf", "ospf6d": "ospf6"}
_SETTING = re.compile(r"""\s*(\w+)=["']?(\w*)""")


def stopped_daemons(device: Draft, file: str, text: str) -> Iterator[Text]:
    settings = {
        found[1]: (number, found[2])
        for number, line in enumerate(text.split("\n"), 1)
        if (found := _SETTING.match(line))
    }
    instances = [each.get("routing", {}) for each in (device.spec, *device.spec.get("vrfs", ()))]
    for daemon, protocol in _PROTOCOLS.items():
        line, value = settings.get(daemon, (1, "no"))
        if value in ("no", "0", "") and any(protocol in routing for routing in instances):
            yield Text(f"{daemon} is not started, but the model runs it", LineIn(file, line))
