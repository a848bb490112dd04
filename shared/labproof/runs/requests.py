"""From a plan that has been read to a request that an executor can take."""

import os
import uuid

from pydantic import ValidationError

from labproof.errors import InputError
from labproof.events.testrun import RunRequested
from labproof.formats.models import explain
from labproof.formats.plans import PlanFile
from labproof.ids import digest_of
from labproof.lab.lending import SECRET_VARIABLE, lease_proof
from labproof.ports import Blobs


def new_run_id() -> str:
    """A UUID, which is what manifest.json promises its readers."""
    return str(uuid.uuid4())


async def upload(blobs: Blobs, plan: PlanFile) -> str:
    """Upload what the other side lacks of the plan and its files, and give the plan's digest."""
    data = plan.plan.encode()
    digest = digest_of(data)
    content = {**plan.files, digest: data}
    await blobs.put_blobs([content[each] for each in await blobs.missing_blobs(list(content))])
    return digest


async def request_for(
    blobs: Blobs,
    plan: PlanFile,
    *,
    run_id: str | None = None,
    lease: str | None = None,
    lease_secret: str | None = None,
) -> RunRequested:
    digest = await upload(blobs, plan)
    run_id = run_id or new_run_id()
    secret = lease and (lease_secret or os.environ.get(SECRET_VARIABLE))
    proof = lease_proof(secret, run_id, digest) if secret else None
    try:
        return RunRequested(
            run_id=run_id, plan=digest, source=plan.source[-1024:], lease=lease, lease_proof=proof
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
