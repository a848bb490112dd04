"""Gates pull requests on a twin, and on a lab of virtual devices.

`make demo` needs no servers. `make fill` sends the same to `make up`, to fill its dashboard.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from labproof.client import Client
from labproof.errors import LabproofError
from labproof.lab import Lab
from labproof.settings import BUS, TOKEN, URL, connection, data_dir, make_data_dir
from labproof_landscape.virtual.lab import SITE_DEVICES, virtual_lab

HERE = Path(__file__).resolve().parent
console = Console(highlight=False, markup=False, soft_wrap=True)


@dataclass(frozen=True)
class PullRequest:
    name: str
    story: str
    verdict: str


ON_THE_TWIN = (
    PullRequest(
        "tidy-ospf",
        "Takes the ERP's LAN out of OSPF. Every link stays up, and the shop loses its route.",
        "FAIL",
    ),
    PullRequest(
        "quieten-the-dsl",
        "Makes the backup line passive. All works, until a plan cuts the fibre on the twin.",
        "FAIL",
    ),
    PullRequest(
        "raise-the-cost-of-dsl",
        "Makes the backup line dearer. Real OSPF on the twin still fails over to it.",
        "PASS",
    ),
)
ON_THE_LAB = (
    PullRequest(
        "tidy-the-trunk",
        "Drops VLAN 20 from both ends of a trunk. The ends agree, so a linter would pass it.",
        "FAIL",
    ),
    PullRequest(
        "jumbo-frames-on-paper",
        "Gives db-1 jumbo frames in the inventory, and forgets the plan that deploys them.",
        "FAIL",
    ),
    PullRequest(
        "move-the-locks-to-raft",
        "Touches the lock service, so its Raft library, the real PySyncObj, is fuzzed.",
        "FAIL",
    ),
    PullRequest("jumbo-frames-deployed", "Jumbo frames again, this time deployed too.", "PASS"),
)
FOR_A_PERSON = PullRequest(
    "a-new-web-server",
    "Gives web-1 new hardware. Its plan asks a person to read what the console prints.",
    "PARTIAL",
)


def git(repository: Path, *arguments: str) -> None:
    """With none of the user's settings, hooks or signing keys."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=labproof demo", "-c", "user.email=demo@example.invalid")
    subprocess.run(["git", *identity, *arguments], cwd=repository, env=env, check=True)


def open_pull_request(repository: Path, name: str) -> None:
    git(repository, "switch", "--quiet", "--create", name, "main")
    git(repository, "apply", str(HERE / "changes" / f"{name}.patch"))
    git(repository, "commit", "--quiet", "--all", "--message", name)
    git(repository, "--no-pager", "diff", "--unified=0", "--no-prefix", "main")


def new_repository(site: str, folder: Path) -> Path:
    repository = shutil.copytree(HERE / site, folder / site)
    git(repository, "init", "--quiet", "--initial-branch", "main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "--message", "Describe the network")
    return repository


async def gate(repository: Path, results: Path, *options: str | Path) -> tuple[str, str]:
    """In a process of its own, as a pipeline runs it, while this one plays the devices."""
    summary = results / "summary.json"
    flags = ["--from", "main", *options, "--evidence-dir", results]
    flags += ["--output", results / "comment.md", "--summary-out", summary]
    results.mkdir(parents=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("LABPROOF_")}
    is_remote = "--remote" in options
    env |= connection() if is_remote else {}
    console.print(f"\n$ labproof gate --from main{' --remote' * is_remote}", style="bold")
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "labproof_cli", "gate", *flags, cwd=repository, env=env
    )
    await process.wait()
    found = json.loads(summary.read_text()) if summary.exists() else {}
    return found.get("verdict", "no verdict"), found.get("reason", "")


async def show(repository: Path, requests: Sequence[PullRequest], *options: str | Path) -> None:
    for request in requests:
        console.print()
        console.rule(f"Pull request: {request.name}")
        console.print(f"{request.story}\n")
        open_pull_request(repository, request.name)
        verdict, reason = await gate(repository, repository.parent / request.name, *options)
        if "the twin cannot run here" in reason:
            console.print("\nThe twin cannot run here, so the demo goes on without.", style="bold")
            return
        if verdict != request.verdict:
            sys.exit(f"the demo expected {request.verdict}, and got {verdict}")


def show_console_logs(results: Path) -> None:
    for path in results.glob("*/step-*.json"):
        if (step := json.loads(path.read_text()))["action"].startswith("serial"):
            console.print("\nThe serial console after the power cut, as recorded:", style="bold")
            console.print(step["evidence"][f"{path.stem}-output"]["stdout"].strip(), style="dim")


def new_folder(name: str) -> Path:
    make_data_dir(data_dir())
    folder = data_dir().resolve() / name
    shutil.rmtree(folder, ignore_errors=True)
    return folder


async def with_no_servers() -> None:
    folder = new_folder("demo")
    console.print("A twin is the inventory, built of network namespaces and real routing daemons.")
    await show(new_repository("wan", folder), ON_THE_TWIN)
    async with virtual_lab(folder / "lab", SITE_DEVICES) as lab:
        console.print("\nThe lab's devices are virtual: real SSH, to a simulated shell.")
        await show(new_repository("site", folder), ON_THE_LAB, "--landscape", lab.landscape)
    show_console_logs(folder / ON_THE_LAB[-1].name)
    console.print(f"\nEach pull request's comment and evidence are in {folder}")
    console.print("Next: `make up` starts the services and the dashboard.")


async def on_the_services() -> None:
    """Only those of `up --demo-lab`, since the site's plans reconfigure and power-cycle `db-1`."""
    for name in (BUS, URL, TOKEN):
        os.environ.pop(name, None)
    if not await is_a_virtual_lab():
        sys.exit("no demo lab is up here; run `make up` in another terminal first")
    folder = new_folder("fill")
    await show(new_repository("site", folder), [*ON_THE_LAB, FOR_A_PERSON], "--remote")
    await show(new_repository("wan", folder), ON_THE_TWIN, "--remote")
    console.print(f"\nIn the dashboard, the gate of {FOR_A_PERSON.name} waits for your decision.")


async def is_a_virtual_lab() -> bool:
    try:
        async with Client.connect() as client:
            devices = await Lab(client.bus, patience=5).devices()
    except LabproofError:
        return False
    virtual = {device.name for device in devices if device.features.get("virtual")}
    return virtual >= {device.name for device in SITE_DEVICES}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--remote", action="store_true", help="use the services of `make up`")
    asyncio.run(on_the_services() if parser.parse_args().remote else with_no_servers())
