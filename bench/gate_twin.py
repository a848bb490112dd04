"""A whole `labproof gate` with `twin: true` on 15 devices, from the command to its exit.

Two spines and four leaves speak BGP, with nine hosts. The change drains one session, and a plan
then cuts another leaf's uplink.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.cli import LABPROOF
from tests.twin.networks import fabric

TARGET_SECONDS = 30
FAILOVER = [
    {"device": "leaf1", "invoke": "twin.cut", "with": {"cable": "up0"}},
    {
        "device": "host1",
        "invoke": "twin.probe",
        "with": {"to": "host2"},
        "assert": ["stdout $.delivered EQUALS true"],
    },
]


def write_project(folder):
    base, head = fabric(2, 4, 9), fabric(2, 4, 9)
    for router in ("spine0", "leaf0"):
        del head.spec(router)["routing"]["bgp"]["neighbors"][0]
    files = {
        "base/net.yaml": base.text,
        "head/net.yaml": head.text,
        "failover.yaml": json.dumps({"steps": FAILOVER}),
        "labproof.yaml": "{inventory: head, twin: true, plans: [failover.yaml]}",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        command, began = [*LABPROOF, "gate", "--from", "base", "--json"], time.monotonic()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        seconds = time.monotonic() - began
    assert done.returncode == 0, done.stdout + done.stderr
    for task in json.loads(done.stdout)["plans"]:
        spent = (task["ended_at"] - task["started_at"]) / 1000
        print(f"{spent:5.1f} s  {task['kind']} {task['name']}: {task['reason']}")
    print(f"{seconds:5.1f} s  the whole gate (target: {TARGET_SECONDS} s)")


if __name__ == "__main__":
    main()
