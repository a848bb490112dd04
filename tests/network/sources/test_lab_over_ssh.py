"""`import lab` and `drift` of two Linux routers, each with a real sshd, lldpd and FRR."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from labproof_network.inventory import load
from labproof_network.sources.trees import read_tree
from tests.gate.namespaces import Hub
from tests.support.cli import LABPROOF
from tests.support.sshd import write_lab
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="lldpd runs only as root")

FRR = """\
ip route 10.9.{n}.0/24 blackhole
router bgp 6500{n}
 neighbor 10.77.0.1{peer} remote-as 6500{peer}
 neighbor 10.77.0.1{peer} password SessionWord"""
CABLE = "cable r1:eth0 - r2:eth0"


class Router:
    """It has a host name and a /run of its own, so every program finds its usual socket."""

    def __init__(self, hub, n):
        own = (
            f"hostname r{n}; mount -t tmpfs none /run; mount -t tmpfs none /etc/frr;"
            "mount -t tmpfs none /var/tmp; touch /etc/frr/vtysh.conf;"
            "install -d /run/sshd; install -d -o frr /run/frr; echo; exec cat"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = hub.enter_context(subprocess.Popen(["unshare", "-mu", "sh", "-ec", own], **pipes))
        assert holder.stdout.readline()
        machine = ["nsenter", f"--target={holder.pid}", "--mount", "--uts"]
        script = f"ip addr add 10.77.0.1{n}/24 dev eth0; ip link set eth0 up"
        namespace, self.entry = hub.add(f"r{n}", script, machine)
        self._enter = [*namespace.enter, *machine]
        self.daemons = {
            name: hub.enter_context(self._running(command, socket))
            for name, command, socket in (
                ("lldpd", "/usr/sbin/lldpd -d -I eth0", "/run/lldpd.socket"),
                *(
                    (name, f"/usr/lib/frr/{name} -P 0 -f /dev/null", f"/run/frr/{name}.vty")
                    for name in ("zebra", "staticd", "bgpd")
                ),
            )
        }
        self.configure(FRR.format(n=n, peer=3 - n))

    @contextmanager
    def _running(self, command, socket):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*self._enter, *command.split()], process_group=0, **quiet) as daemon:
            try:
                wait_until(lambda: self.sh(f"test ! -S {socket} || echo there"))
                yield daemon
            finally:
                stop(daemon)

    def sh(self, script):
        command = [*self._enter, "sh", "-ec", f"PATH=$PATH:/usr/sbin; {script}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def configure(self, lines):
        self.sh(f"vtysh -c 'configure\n{lines}'")

    def hears_a_neighbour(self):
        return "SysName" in self.sh("lldpcli update; lldpctl")


def stop(daemon):
    if daemon.returncode is None:
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()


def test_a_lab_is_imported_and_then_drifts_or_is_not_observed(tmp_path):
    def run(*words):
        command = [*hub.namespace.enter, *LABPROOF, *words, "--json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)
        assert done.stdout and "SessionWord" not in done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def drift():
        code, report = run("-i", "out", "drift")
        return code, {(c["device"], c["subject"]): c["state"] for c in report["checks"]}

    with Hub(tmp_path) as hub:
        # The hub passes LLDP on, and hides the veths from each other.
        hub.namespace.sh("ip link set br0 type bridge group_fwd_mask 0x4000")
        r1, r2 = Router(hub, 1), Router(hub, 2)
        wait_until(lambda: all([r1.hears_a_neighbour(), r2.hears_a_neighbour()]))
        write_lab(tmp_path, [r1.entry, r2.entry])
        code, report = run("import", "lab", "--out", "out")
        assert (code, report["devices"], report["cables"], report["addresses"]) == (0, 2, 1, 4)
        assert "SessionWord" not in (tmp_path / "out/r1.yaml").read_text()
        spec = load(read_tree(tmp_path / "out")).elements["r1"].spec
        assert [str(route.prefix) for route in spec.routes] == ["10.9.1.0/24"]
        assert [each.remote_asn for each in spec.routing.bgp.neighbors] == [65002]

        code, before = drift()
        unsettled = {key for key, state in before.items() if state != "matches"}
        assert (code, before["links", CABLE]) == (3, "matches")
        assert unsettled == {(name, "lines that are not understood") for name in ("r1", "r2")}

        r1.configure("router bgp 65001\nneighbor 10.77.0.12 shutdown")
        r1.sh("ip route add 10.5.0.0/16 via 10.77.0.1")
        for daemon in (r1.daemons["lldpd"], *r2.daemons.values()):
            stop(daemon)
        code, after = drift()
    assert code == 1
    assert {key for key, state in after.items() if state == "drift"} == {
        ("r1", "BGP neighbour 10.77.0.12"),
        ("r1", "other routing settings"),
        ("r1", "route 10.5.0.0/16 via 10.77.0.1"),
    }
    for key in (("links", CABLE), ("r2", "BGP"), ("r2", "undeclared routing")):
        assert after[key] == "not observed"
