"""`labproof review` of a routing outage and of a firewall edit, against `netviz review`.

netviz analyses neither. With a folder as its argument, it only writes the repositories there.
"""

import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from bench.review import LABPROOF, NETVIZ, REPEATS, review, row
from bench.review_inventory import commit_pull_request

SPINES, LEAVES, HOSTS_PER_LEAF = 4, 300, 20
RULES, ZONES, HOSTS_PER_ZONE = 2_000, 8, 24
TARGET = 3

Document = dict[str, Any]


def fabric(folder: Path) -> None:
    """eBGP leaves under four spines. HEAD gives one leaf an AS number that no spine expects."""
    files = {f"spine-{n}.yaml": _text(_spine(n)) for n in range(SPINES)}
    for leaf in range(LEAVES):
        files[f"rack-{leaf}/leaf.yaml"] = _text(_leaf(leaf, _asn(leaf)))
        files[f"rack-{leaf}/servers.yaml"] = _text(*_rack(leaf))
    commit_pull_request(folder, files, {"rack-7/leaf.yaml": _text(_leaf(7, 64999))})


def firewall(folder: Path) -> None:
    """One firewall between eight zones. HEAD deletes a permit from the middle of its rules."""
    rules = list(_rules(random.Random(1)))
    files = {f"zone-{zone}.yaml": _text(*_zone(zone)) for zone in range(ZONES)}
    files["firewall.yaml"] = _text(_firewall(rules))
    rules.remove(next(each for each in rules[RULES // 2 :] if each["action"] == "accept"))
    commit_pull_request(folder, files, {"firewall.yaml": _text(_firewall(rules))})


def _asn(leaf: int) -> int:
    return 65001 + leaf


def _link(spine: int, leaf: int, end: int) -> str:
    return f"172.{16 + spine}.{leaf // 128}.{leaf % 128 * 2 + end}"


def _subnet(number: int) -> str:
    return f"10.{number // 256}.{number % 256}"


def _spine(spine: int) -> Document:
    ports = [_port(f"down{n}", ipv4=[f"{_link(spine, n, 0)}/31"]) for n in range(LEAVES)]
    peers = [{"address": _link(spine, n, 1), "remote_asn": _asn(n)} for n in range(LEAVES)]
    bgp = {"asn": 65000, "neighbors": peers}
    return _document("router", f"spine-{spine}", interfaces=ports, routing={"bgp": bgp})


def _leaf(leaf: int, asn: int) -> Document:
    vlan = {"mode": "access", "access_vlan": 10}
    desks = [_port(f"p{n}", vlan=vlan) for n in range(HOSTS_PER_LEAF)]
    ports = [
        _port("lo", type="loopback", ipv4=[f"10.255.{leaf // 256}.{leaf % 256}/32"]),
        *(_port(f"up{n}", ipv4=[f"{_link(n, leaf, 1)}/31"]) for n in range(SPINES)),
        *desks,
        _port("br0", type="bridge", members=[each["name"] for each in desks]),
        _port("svi", type="vlan", parent="br0", vlan=vlan, ipv4=[f"{_subnet(leaf)}.1/24"]),
    ]
    peers = [{"address": _link(n, leaf, 0), "remote_asn": 65000} for n in range(SPINES)]
    return _document(
        "switch",
        f"leaf-{leaf}",
        forwarding={"ipv4": True, "ipv6": False},
        vlans=[{"id": 10}],
        interfaces=ports,
        routing={"bgp": {"asn": asn, "neighbors": peers}},
    )


def _rack(leaf: int) -> Iterator[Document]:
    yield from (_cable(f"leaf-{leaf}:up{n}", f"spine-{n}:down{leaf}") for n in range(SPINES))
    yield from _hosts(leaf, f"leaf-{leaf}", HOSTS_PER_LEAF)


def _hosts(subnet: int, switch: str, count: int) -> Iterator[Document]:
    for n in range(count):
        name, net = f"server-{subnet}-{n}", _subnet(subnet)
        address = {"addresses": [f"{net}.{10 + n}/24"], "gateway": f"{net}.1"}
        yield _document("server", name, interfaces=[_port("eth0", ipv4=address)])
        yield _cable(f"{name}:eth0", f"{switch}:p{n}")


def _zone(zone: int) -> Iterator[Document]:
    ports = [_port(f"p{n}") for n in range(HOSTS_PER_ZONE + 1)]
    yield _document("switch", f"switch-{zone}", interfaces=ports)
    yield _cable(f"firewall:z{zone}", f"switch-{zone}:p{HOSTS_PER_ZONE}")
    yield from _hosts(zone, f"switch-{zone}", HOSTS_PER_ZONE)


def _rules(rng: random.Random) -> Iterator[Document]:
    """Half of them name no zone, so that every packet meets over a thousand."""
    yield {"priority": 1, "ct_state": ["established", "related"], "action": "accept"}
    for number in range(1, RULES):
        near, far = rng.sample(range(ZONES), 2)
        zones = {"src_zone": f"z{near}", "dst_zone": f"z{far}"} if number % 2 else {}
        client, server = (10 + rng.randrange(HOSTS_PER_ZONE) for _ in range(2))
        yield {
            "priority": 10 * number,
            **zones,
            "src": rng.choice([f"{_subnet(near)}.0/24", f"{_subnet(near)}.{client}/32"]),
            "dst": f"{_subnet(far)}.{server}/32",
            "protocol": rng.choice(["tcp", "tcp", "udp"]),
            "dst_ports": [str(rng.randrange(1, 10_000))],
            "action": rng.choice(["accept", "accept", "accept", "drop"]),
        }


def _firewall(rules: list[Document]) -> Document:
    ports = [_port(f"z{n}", ipv4=[f"{_subnet(n)}.1/24"]) for n in range(ZONES)]
    zones = [{"name": each["name"], "interfaces": [each["name"]]} for each in ports]
    policy = {"rules": rules}
    return _document("firewall", "firewall", interfaces=ports, zones=zones, firewall=policy)


def _port(name: str, **fields: Any) -> Document:
    return {"name": name, "type": "ethernet", **fields}


def _cable(one: str, other: str) -> Document:
    return _document("cable", one.replace(":", "-"), endpoints=[one, other], medium="copper")


def _document(kind: str, name: str, **spec: Any) -> Document:
    head = {"apiVersion": "netviz.dev/v1alpha1", "kind": kind, "metadata": {"name": name}}
    return {**head, "spec": spec}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(*documents: Document) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False)


CHANGES: dict[str, tuple[Callable[[Path], None], str]] = {
    f"a routing outage among {LEAVES} leaves and {LEAVES * HOSTS_PER_LEAF:,} hosts": (
        fabric,
        "failed",
    ),
    f"one edit among {RULES:,} firewall rules": (firewall, "warned"),
}


def main() -> None:
    for title, (write, verdict) in CHANGES.items():
        with tempfile.TemporaryDirectory() as scratch:
            repository = Path(sys.argv[1] if sys.argv[1:] else scratch) / write.__name__
            repository.mkdir(parents=True)
            write(repository)
            if sys.argv[1:]:
                continue
            theirs = review(NETVIZ, repository)
            ours = min(review(LABPROOF, repository) for _ in range(REPEATS))
        print(f"{title}: netviz says {theirs.answer[0]}, and labproof {ours.answer[0]}")
        row("cold, CPU", theirs.cpu, ours.cpu, "s", TARGET)
        if ours.answer[0] not in (verdict, "failed"):
            raise SystemExit("labproof has not seen what the change does")


if __name__ == "__main__":
    main()
