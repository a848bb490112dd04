"""The memory of a review that cuts one link of a ring of switches, with every VLAN on every trunk.

Doubling both the switches and the VLANs doubles the input, and so should at most double the memory.
"""

import tempfile
from pathlib import Path

from bench.review import LABPROOF, Cost, review
from bench.review_inventory import commit_pull_request

SWITCHES, VLANS = 150, 1200
TARGET_MEGABYTES = 300

_DOCUMENT = "apiVersion: netviz.dev/v1alpha1\nkind: {}\nmetadata: {{name: {}}}\nspec:\n{}"


def ring(switches: int, vlans: int) -> list[str]:
    """Each VLAN has two servers, a third of the ring apart. The last document closes the ring."""
    trunk = f"vlan: {{mode: trunk, trunk_vlans: '2-{vlans + 1}'}}"
    ports = [[_port("east", trunk), _port("west", trunk)] for _ in range(switches)]
    documents = []
    for vlan in range(2, vlans + 2):
        for side in (1, 2):
            name, switch = f"srv-{vlan}-{side}", (vlan + side * switches // 3) % switches
            address = f"ipv4: [10.{vlan // 256}.{vlan % 256}.{side}/24]"
            ports[switch].append(_port(name, f"vlan: {{mode: access, access_vlan: {vlan}}}"))
            documents.append(_device("server", name, [_port("eth0", address)]))
            documents.append(_cable(f"{name}:eth0", f"sw-{switch}:{name}"))
    documents += [_device("switch", f"sw-{n}", own) for n, own in enumerate(ports)]
    links = (_cable(f"sw-{n}:east", f"sw-{(n + 1) % switches}:west") for n in range(switches))
    return [*documents, *links]


def _device(kind: str, name: str, ports: list[str]) -> str:
    return _DOCUMENT.format(kind, name, "  interfaces:\n" + "".join(ports))


def _port(name: str, setting: str) -> str:
    return f"    - {{name: {name}, type: ethernet, {setting}}}\n"


def _cable(a: str, b: str) -> str:
    spec = f"  endpoints: ['{a}', '{b}']\n  medium: copper\n"
    return _DOCUMENT.format("cable", a.replace(":", "-"), spec)


def cut_ring(folder: Path, switches: int, vlans: int) -> Cost:
    documents = ring(switches, vlans)
    closed, opened = ({"ring.yaml": "---\n".join(each)} for each in (documents, documents[:-1]))
    commit_pull_request(folder, closed, opened)
    return review(LABPROOF, folder)


def main() -> None:
    peaks = []
    for switches, vlans in ((SWITCHES, VLANS), (2 * SWITCHES, 2 * VLANS)):
        with tempfile.TemporaryDirectory() as folder:
            cost = cut_ring(Path(folder), switches, vlans)
        peaks.append(cost.megabytes)
        figures = f"{cost.megabytes:5.0f} MB {cost.cpu:5.1f} s CPU"
        print(f"  {switches} switches, {vlans:,} VLANs: {figures}  verdict {cost.answer[0]}")
    verdict = "met" if peaks[0] < TARGET_MEGABYTES else "MISSED"
    print(f"  target {TARGET_MEGABYTES} MB: {verdict}; twice the input: {peaks[1] / peaks[0]:.1f}x")


if __name__ == "__main__":
    main()
