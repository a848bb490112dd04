"""A routed campus of any size in a git repository, with a pull request against it."""

import re
import subprocess
from pathlib import Path

HOSTS_PER_FLOOR = 24
FLOORS_PER_BUILDING = 8

_DOCUMENT = "apiVersion: netviz.dev/v1alpha1\nkind: {}\nmetadata:\n  name: {}\nspec:\n{}"
_VLANS = "  vlans:\n    - id: 20\n      name: staff\n"
_ACCESS = "vlan: {mode: access, access_vlan: 20}"
_TRUNK = "vlan: {mode: trunk, trunk_vlans: [20]}"


def write_repository(folder: Path, devices: int) -> None:
    """`inventory` is clean at the tag `base`. HEAD raises five MTUs and swaps two cables, which
    makes the impact rules model both sides."""
    files = _campus(devices)
    desks = [name for name in files if "/pc-" in name][:5]
    edited = {name: files[name].replace("mtu: 1500", "mtu: 9000") for name in desks}
    wiring = "building-0/floor-0/wiring.yaml"
    edited[wiring] = re.sub(r":desk(7|8)\b", _other_desk, files[wiring])
    commit_pull_request(folder, files, edited)


def commit_pull_request(folder: Path, files: dict[str, str], edited: dict[str, str]) -> None:
    """A new repository with `files` in `inventory` at the tag `base`, and `edited` at HEAD."""

    def git(*arguments: str) -> None:
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", "-C", folder, *author, *arguments], check=True)

    git("init", "-qb", "main")
    for message, texts in (("Describe the network", files), ("Change it", edited)):
        for name, text in texts.items():
            path = folder / "inventory" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        git("add", ".")
        git("commit", "-qm", message)
    git("tag", "base", "HEAD~")


def _other_desk(desk: re.Match[str]) -> str:
    return ":desk8" if desk[1] == "7" else ":desk7"


def _campus(devices: int) -> dict[str, str]:
    floors = range(max(1, devices // (HOSTS_PER_FLOOR + 1)))
    buildings = [floors[n : n + FLOORS_PER_BUILDING] for n in floors[::FLOORS_PER_BUILDING]]
    desks = f"    - range: desk[1-{HOSTS_PER_FLOOR}]\n      type: ethernet\n      mtu: 1500\n"
    template = _interfaces(f"{desks}      {_ACCESS}\n", _port("up", _TRUNK)) + _VLANS
    downlinks = [_port(f"b{n}", f"ipv4: [{_transit(n, 1)}/30]") for n in range(len(buildings))]
    files = {
        "templates.yaml": _DOCUMENT.format("template", "floor-switch", template),
        "backbone.yaml": _DOCUMENT.format("router", "backbone", _interfaces(*downlinks)),
    }
    for number, its_floors in enumerate(buildings):
        files[f"building-{number}/core.yaml"] = _building(number, its_floors)
        for floor in its_floors:
            files |= _floor(number, floor)
    return files


def _building(number: int, floors: range) -> str:
    wan = _port("wan", f"ipv4: [{_transit(number, 2)}/30]")
    lan = _port("lan", _ACCESS, f"ipv4: [{_staff(number)}.1/24]")
    risers = [_port(f"f{floor}", _TRUNK) for floor in floors]
    router, switch = f"gw-{number}", f"riser-{number}"
    documents = [
        _DOCUMENT.format("router", router, _interfaces(wan, lan) + _VLANS),
        _DOCUMENT.format("switch", switch, _interfaces(_port("gw", _ACCESS), *risers) + _VLANS),
        _cable(f"{router}:wan", f"backbone:b{number}"),
        _cable(f"{router}:lan", f"{switch}:gw"),
        *(_cable(f"floor-{floor}:up", f"{switch}:f{floor}") for floor in floors),
    ]
    return "---\n".join(documents)


def _floor(building: int, floor: int) -> dict[str, str]:
    folder, switch = f"building-{building}/floor-{floor}", f"floor-{floor}"
    files, wiring = {}, [_DOCUMENT.format("switch", switch, "  from: floor-switch\n")]
    for desk in range(1, HOSTS_PER_FLOOR + 1):
        name = f"pc-{floor}-{desk}"
        address = f"{_staff(building)}.{1 + floor % FLOORS_PER_BUILDING * HOSTS_PER_FLOOR + desk}"
        nic = _port(
            "eno1",
            f"mac: '3c:97:0e:{floor.to_bytes(2).hex(':')}:{desk:02x}'",
            "mtu: 1500",
            f"ipv4: {{addresses: [{address}/24], gateway: {_staff(building)}.1}}",
        )
        files[f"{folder}/{name}.yaml"] = _DOCUMENT.format("computer", name, _interfaces(nic))
        wiring.append(_cable(f"{name}:eno1", f"{switch}:desk{desk}"))
    return files | {f"{folder}/wiring.yaml": "---\n".join(wiring)}


def _staff(building: int) -> str:
    return f"10.{building // 256}.{building % 256}"


def _transit(building: int, end: int) -> str:
    return f"172.{16 + building // 256}.{building % 256}.{end}"


def _interfaces(*ports: str) -> str:
    return "  interfaces:\n" + "".join(ports)


def _port(name: str, *settings: str) -> str:
    return f"    - name: {name}\n" + "".join(f"      {s}\n" for s in ("type: ethernet", *settings))


def _cable(one: str, other: str) -> str:
    ends = f"  endpoints:\n    - {one}\n    - {other}\n  medium: copper\n"
    return _DOCUMENT.format("cable", one.replace(":", "-"), ends)
