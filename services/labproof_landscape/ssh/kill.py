"""Killing a command with all that it started, and finding out whether that worked.

OpenSSH ignores signal requests for root, and dropbear gives a command no process group of its
own. So the command's processes are looked up in /proc and killed from another channel.
"""

import math
import re
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from labproof.platforms import quoting
from labproof_landscape.results import Result

_LIST = "cat /proc/[0-9]*/stat; ls -l /proc/[0-9]*/fd/[12]"
# The fields of proc(5): pid, name, state, parent, group, session, and 16 further on, start time.
_STAT = re.compile(rb"(?m)^(\d+) \(.*\) ([^ZX]) (\d+) \d+ (\d+)(?: \S+){15} (\d+) ")
_PIPE = re.compile(rb"/proc/(\d+)/fd/[12] -> (pipe:\[\d+\])")
_ROUNDS = 6

Run = Callable[[str], Awaitable[Result]]


class _Process(NamedTuple):
    parent: int
    session: int
    started: int


class _ProcessTable:
    """The living processes of a device."""

    def __init__(self, listing: Result) -> None:
        text = listing.stdout
        self.processes = {
            int(pid): _Process(*map(int, fields)) for pid, _, *fields in _STAT.findall(text)
        }
        self._pipes = [(int(pid), pipe) for pid, pipe in _PIPE.findall(text)]

    def family(self, known: Collection[int], since: float) -> set[int]:
        """These, their descendants, the sessions that they lead, and who shares their output."""
        # A pipe that an older process has is not the command's own, as with `>/proc/1/fd/1`.
        newer = {pid for pid, process in self.processes.items() if process.started >= since}
        foreign = {pipe for pid, pipe in self._pipes if pid not in newer}
        found = set(known)
        while True:
            pipes = {pipe for pid, pipe in self._pipes if pid in found} - foreign
            grown = found | {pid for pid, pipe in self._pipes if pipe in pipes}
            grown |= {pid for pid, p in self.processes.items() if found & {p.parent, p.session}}
            if grown == found:
                return found & self.processes.keys()
            found = grown

    def has_orphans_since(self, shell: _Process) -> bool:
        """In a session that commands share, nothing tells whose an orphan is."""
        session = {pid: p for pid, p in self.processes.items() if p.session == shell.session}
        return any(
            p.started >= shell.started and p.parent not in session and pid != shell.session
            for pid, p in session.items()
        )


async def kill_command(shell: int, run_in_login_shell: Run) -> bool:
    """Whether the command that the process `shell` runs is known to be gone."""

    def run(script: str) -> Awaitable[Result]:
        # It must be sh's own kill. fish has none and runs procps's, which reads the group -1234
        # as -1, and so kills every process on the device.
        return run_in_login_shell(quoting.join(["sh", "-c", script]))

    table = _ProcessTable(await run(_LIST))
    if not table.processes:
        group = await run(f"kill -KILL -{shell}")
        await run(f"kill -KILL {shell}; pkill -KILL -s {shell}")
        return group.exit_code == 0
    leader, stopped = table.processes.get(shell), set[int]()
    since = leader.started if leader else math.inf
    for _ in range(_ROUNDS):
        if not (family := table.family({shell, *stopped}, since)):
            return leader is not None and not table.has_orphans_since(leader)
        # All are stopped first, so that none starts a child that would outlive its parent unseen.
        signal = "KILL" if family <= stopped else "STOP"
        stopped |= family
        table = _ProcessTable(await run(f"kill -{signal} {_words(family)}; {_LIST}"))
        if not table.processes:
            break
    await run(f"kill -KILL {_words(stopped)}")
    return False


def _words(pids: Collection[int]) -> str:
    return " ".join(map(str, sorted(pids)))
