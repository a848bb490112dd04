"""The plan that probes a list of flows, and the answers in its evidence."""

import json

from pydantic import ValidationError

from labproof.formats.evidence import PLAN_FILE, SEAL_FILE, Seal, StepRecord
from labproof.formats.plan import Plan
from labproof.formats.plans import PlanFile, parse_plan
from labproof.messages import Message
from labproof.ports import Blobs
from labproof.twins import FlowResult
from labproof_gate.probes.flows import FlowList

FLOWS_IN_A_STEP = 100


class _Output(Message):
    results: list[FlowResult]


def probe_plan(flows: FlowList, device: str, *, is_head: bool) -> PlanFile:
    """`device` is any that the twin has."""
    every, steps = flows.on(is_head), []
    for start in range(0, len(every), FLOWS_IN_A_STEP):
        batch = every[start : start + FLOWS_IN_A_STEP]
        asked = [side.flow.model_dump(exclude_defaults=True) for _, _, side in batch]
        assertions = [
            f"stdout $.results[{at}].delivered EQUALS {json.dumps(chosen.must_work(is_head))}"
            for at, (_, chosen, _) in enumerate(batch)
        ]
        assertions += [
            f"stdout $.results[{at}].paths[0].listening EQUALS true"
            for at, (_, chosen, _) in enumerate(batch)
            if chosen.must_be_accepted(is_head)
        ]
        steps.append(
            {
                "description": f"Flows {start + 1} to {start + len(batch)}",
                "invoke": "twin.probe_all",
                "with": {"flows": asked},
                "assert": assertions,
            }
        )
    name = f"flows on the twin of the {'head' if is_head else 'base'}"
    plan = {"name": name, "device": device, "timeout": "5m", "steps": steps}
    return parse_plan(json.dumps(plan).encode(), "probes.json")


async def read_answers(seal: str, blobs: Blobs) -> dict[int, FlowResult]:
    """By the order in which the flows were sent. A step that gave no answer leaves a hole."""
    files = Seal.decode((await blobs.get_blobs([seal]))[0], SEAL_FILE).files

    async def read(name: str) -> bytes:
        return (await blobs.get_blobs([files[name]]))[0]

    answers: dict[int, FlowResult] = {}
    for number, step in enumerate(Plan.decode(await read(PLAN_FILE), PLAN_FILE).steps):
        if step.file not in files:
            continue
        for item in StepRecord.decode(await read(step.file), step.file).evidence.values():
            whole = item.artifacts.get("stdout")
            try:
                text = await read(whole.path) if whole else item.stdout or ""
                results = _Output.model_validate_json(text).results
            except ValidationError:
                continue
            answers.update(enumerate(results, number * FLOWS_IN_A_STEP))
    return answers
