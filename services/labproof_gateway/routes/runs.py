"""The stored runs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from labproof.calls import A, Call, Q
from labproof.errors import NoAnswerError
from labproof.formats.verdict import Outcome
from labproof.messages import Identifier
from labproof.ports import UserBus
from labproof.runs import calls
from labproof_gateway.callers import User

router = APIRouter(tags=["runs"])


@router.get("/runs")
async def list_runs(
    caller: User,
    cursor: Annotated[str, Query(max_length=256, description="The last page's `next`.")] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    verdict: Outcome | None = None,
    scenario: Annotated[str | None, Query(max_length=200)] = None,
    text: Annotated[str, Query(max_length=200, description="In the plan's name or file.")] = "",
    device: Annotated[str, Query(max_length=200, description="A part of its name.")] = "",
) -> calls.RunPage:
    """Runs, the newest first."""
    wanted = calls.ListRuns(
        cursor=cursor, limit=limit, verdict=verdict, scenario=scenario, text=text, device=device
    )
    return await caller.wait_for(_ask(caller.bus, calls.LIST, wanted))


@router.get("/runs/{run_id}")
async def show_run(
    caller: User, run_id: Annotated[Identifier, Path()], offset: Annotated[int, Query(ge=0)] = 0
) -> calls.RunDetail:
    """A run and a page of its steps, each with its evidence and its assertions' results."""
    question = calls.ShowRun(run_id=run_id, offset=offset)
    return await caller.wait_for(_ask(caller.bus, calls.SHOW, question))


async def _ask(bus: UserBus, call: Call[Q, A], question: Q) -> A:
    try:
        return await call(bus, question, patience=0)
    except NoAnswerError as error:
        raise NoAnswerError(f"{error}; `labproof status` shows whether an executor runs") from None
