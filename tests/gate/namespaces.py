"""A lab of network namespaces that has no route to anywhere else.

Without root they all belong to one user namespace, in which the test is root.
"""

import os
import subprocess
from contextlib import ExitStack

from tests.support.sshd import Sshd

_IS_ROOT = os.geteuid() == 0
_ENVIRONMENT = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
_NEEDS = (
    "this test makes network namespaces: it needs Linux with iproute2, ping and util-linux, and "
    "root or user namespaces (on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
)


class Namespace:
    def __init__(self, stack, unshare):
        holder = stack.enter_context(
            subprocess.Popen(
                [*unshare, "sh", "-c", "echo ready; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        assert holder.stdout.readline() == b"ready\n", _NEEDS
        self.pid = holder.pid
        user = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", f"--target={self.pid}", "--net", *user]
        self.sh("ip link set lo up; echo 0 0 > /proc/sys/net/ipv4/ping_group_range")

    def run(self, script, options="-c"):
        command = [*self.enter, "sh", options, script]
        return subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True)

    def sh(self, script):
        done = self.run(script, "-ec")
        assert done.returncode == 0, f"{script}: {done.stderr}\n{_NEEDS}"


def new_namespace(stack):
    return Namespace(stack, ["unshare", "-n" if _IS_ROOT else "-Urn"])


class Hub(ExitStack):
    """labproof runs here. Each device has `mgmt0` for SSH, and `eth0` on the hub's bridge."""

    GATEWAY, GATEWAY6 = "10.77.0.1", "fd00:77::1"

    def __init__(self, folder):
        super().__init__()
        self._folder, self._count = folder, 0

    def __enter__(self):
        self.namespace = new_namespace(self)
        self.namespace.sh(
            "ip link add br0 type bridge; ip link set br0 up;"
            f"ip addr add {self.GATEWAY}/24 dev br0; ip addr add {self.GATEWAY6}/64 dev br0 nodad"
        )
        return self

    def add(self, name, script, login=()):
        """Gives the device's namespace, and its entry for a Landscape. `login` goes before sshd."""
        n = self._count = self._count + 1
        device = Namespace(self, [*self.namespace.enter, "unshare", "-n"])
        self.namespace.sh(
            f"ip link add m{n} type veth peer name mgmt0 netns {device.pid}; ip link set m{n} up;"
            f"ip link add d{n} type veth peer name eth0 netns {device.pid};"
            f"ip link set d{n} master br0 up; ip addr add 10.78.{n}.1/24 dev m{n}"
        )
        device.sh(f"ip addr add 10.78.{n}.2/24 dev mgmt0; ip link set mgmt0 up; {script}")
        # sshd must not take itself for root where it cannot become another user.
        ids = [f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
        prefix = device.enter + ([] if _IS_ROOT else ["unshare", *ids])
        sshd = Sshd(self._folder / name, host=f"10.78.{n}.2", port=2222, prefix=[*prefix, *login])
        return device, self.enter_context(sshd).device(name)
