"""An executor and a reviewer on a backend, and plans run through them as a client would."""

import asyncio
import json
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from labproof.formats.plans import parse_plan
from labproof.formats.verdict import Verdict
from labproof.runs.client import Runs
from labproof_executor import service
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from labproof_reviewer import evidence_service
from tests.support.sshd import write_lab
from tests.support.waiting import eventually

OK = "exit_code EQUALS 0"


def plan_of(*steps, **fields):
    return parse_plan(json.dumps({"name": "test", "steps": steps, **fields}).encode(), "plan.yaml")


def is_alive(pid):
    try:
        os.kill(pid, 0)
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return not Path("/proc").exists()


@dataclass
class Result:
    verdict: Verdict
    folder: Path

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def output(self, step):
        return self.read(step)["evidence"][f"{step}-output"]

    @property
    def outcome(self):
        return self.verdict.verdict

    @property
    def statuses(self):
        return [step.status for step in self.verdict.steps]


class Rig:
    def __init__(self, backend, folder):
        self.backend, self.folder = backend, folder
        self.runs = Runs(backend.client)

    async def start(self, **settings):
        await self.backend.mount("reviewer", evidence_service.parts)
        await self.add_executor(**settings)
        return self

    async def add_executor(self, allow_local_shell=True, concurrency=4, **policy):
        parts = partial(service.parts, allow_local_shell=allow_local_shell, concurrency=concurrency)
        self.executor = await self.backend.mount("executor", parts, **policy)

    async def add_lab(self, devices, services=()):
        landscape = load_landscape(*write_lab(self.folder, devices, services))
        await self.backend.mount("landscape-agent", partial(agent.parts, landscape=landscape))

    async def run(self, *steps, **fields):
        return await self.run_plan(plan_of(*steps, **fields))

    async def run_plan(self, plan, runs=None, **options):
        verdict = await (runs or self.runs).run(plan, self.folder / "evidence", **options)
        return Result(verdict, self.folder / "evidence" / verdict.run_id)

    async def begin(self, plan, until, **options):
        """Start a run, and give its task once the path `until` exists."""
        task = asyncio.create_task(self.run_plan(plan, **options))
        await eventually(lambda: until.exists() or task.done())
        return task
