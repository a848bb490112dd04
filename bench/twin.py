"""A twin of 50 routers and 500 hosts, beside a bare script that starts the same daemons.

The script has the routers alone, with the twin's own FRR configurations. It has no hosts and no
seal, and it stops as soon as every router has a route to every rack.
"""

import asyncio
import re
import subprocess
import tempfile
import time
from pathlib import Path

from labproof.twins import Flow
from labproof_landscape.twin.blueprint import Blueprint
from labproof_landscape.twin.design import design
from labproof_landscape.twin.machine import PATH
from labproof_landscape.twin.twin import start_twin
from tests.twin.networks import fabric
from tests.twin.processes import descendants

SPINES, LEAVES, HOSTS = 4, 46, 500
MOST_SECONDS, MOST_BYTES, MOST_RATIO = 30, 1.5e9, 3

_BARE = """
mount -t tmpfs none /run; mount -t tmpfs none /var/tmp; mount -t tmpfs none /etc/frr
printf 'root:x:0:\\nfrr:x:0:root\\nfrrvty:x:0:root\\n' > /run/group
mount --bind /run/group /etc/group
ulimit -n 1024; mkdir /run/frr; ip -batch wiring
for router in $ROUTERS; do (
    mkdir /etc/frr/$router /run/frr/$router; : > /etc/frr/$router/vtysh.conf
    ip netns exec $router sh -c 'echo 999 > /proc/sys/net/ipv4/igmp_max_memberships'
    ip -n $router -batch $router.ip
    for daemon in zebra $DAEMON; do
        ip netns exec $router $daemon -d -N $router -u root -g root -P 0
    done
    vtysh -N $router -f $router.conf
) & done
wait
for router in $ROUTERS; do
    until [ "$(ip -n $router route show root 10.128.0.0/9 | grep -c ^10)" = $RACKS ]; do
        sleep 0.1
    done
done
echo converged
"""


def _bare_seconds(blueprint: Blueprint, daemon: str) -> float:
    routers = {name: stack for name, stack in blueprint.stacks.items() if stack.daemons}
    nics = {(name, nic.name) for name, stack in routers.items() for nic in stack.nics}
    wiring = [f"netns add {name}" for name in routers]
    for wire in blueprint.wires:
        if (wire.a.stack, wire.a.name) in nics:
            ends = (f"name {end.name} netns {end.stack}" for end in (wire.a, wire.b))
            wiring.append("link add {} type veth peer {}".format(*ends))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "wiring").write_text("\n".join([*wiring, ""]))
        for name, stack in routers.items():
            ends = [e.name for w in blueprint.wires for e in (w.a, w.b) if e.stack == name]
            lines = [f"link set dev {end} up" for end in ends if not end.startswith("host")]
            lines += [f"address add {a} dev {n.name}" for n in stack.nics for a in n.addresses]
            Path(folder, f"{name}.ip").write_text("\n".join([*lines, ""]))
            Path(folder, f"{name}.conf").write_text(stack.frr_conf)
        environment = {"PATH": PATH, "ROUTERS": " ".join(routers), "DAEMON": daemon}
        began = time.perf_counter()
        with subprocess.Popen(
            ["unshare", "-Urnmpf", "--kill-child", "--mount-proc", "sh", "-ec", _BARE],
            cwd=folder,
            env=environment | {"RACKS": str(LEAVES)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as script:
            assert b"converged\n" in script.stdout, "the bare script failed"
            return time.perf_counter() - began


def _kilobytes(path: str, *keys: str) -> int:
    found = re.findall(rf"^(?:{'|'.join(keys)}): +(\d+) kB", Path(path).read_text(), re.MULTILINE)
    return sum(map(int, found))


def _kernel_bytes() -> int:
    return 1024 * _kilobytes("/proc/meminfo", "SUnreclaim", "Percpu", "PageTables", "VmallocUsed")


async def _measure(protocol: str, daemon: str) -> bool:
    net = fabric(SPINES, LEAVES, HOSTS, protocol)
    inventory, kernel, began = net.load(), _kernel_bytes(), time.perf_counter()
    blueprint, report = design(inventory)
    async with start_twin(blueprint, report) as twin:
        await twin.settle()
        seconds = time.perf_counter() - began
        kernel = _kernel_bytes() - kernel
        own = sum(1024 * _kilobytes(f"/proc/{pid}/smaps_rollup", "Pss") for pid in descendants())
        flows = [
            Flow(source=f"host{n}", destination=f"host{(n + 1) % HOSTS}") for n in range(HOSTS)
        ]
        began = time.perf_counter()
        results = await twin.probe(flows)
        probing = time.perf_counter() - began
    assert not (lost := [result for result in results if not result.delivered]), lost[0]
    bare = await asyncio.to_thread(_bare_seconds, blueprint, daemon)
    print(
        f"{protocol}: converged in {seconds:.1f} s (at most {MOST_SECONDS}); the bare script took "
        f"{bare:.1f} s, a ratio of {seconds / bare:.1f} (at most {MOST_RATIO})\n"
        f"  {(own + kernel) / 1e9:.2f} GB (at most {MOST_BYTES / 1e9}): {own / 1e9:.2f} in "
        f"processes, {kernel / 1e9:.2f} in the kernel\n"
        f"  {len(flows)} flows probed over all equal paths in {probing:.1f} s"
    )
    return seconds <= min(MOST_SECONDS, MOST_RATIO * bare) and own + kernel <= MOST_BYTES


if __name__ == "__main__":
    print(f"{SPINES} spines, {LEAVES} leaves and {HOSTS} hosts")
    met = [asyncio.run(_measure(*each)) for each in (("bgp", "bgpd"), ("ospf", "ospfd"))]
    raise SystemExit(not all(met))
