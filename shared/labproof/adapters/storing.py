"""What every store says when it refuses."""

from labproof.errors import ConflictError, FencedError, LabproofError, NotFoundError
from labproof.ports import Claim, Expect

FORMAT = 1
"""The layout of a store as a whole. Each record also carries its table's version."""

OUTBOX_BATCH = 256


def check_format(where: str, found: int, newest: int = FORMAT) -> None:
    if found > newest:
        raise LabproofError(
            f"the data in {where} has format {found}, and this labproof reads up to {newest}; "
            "upgrade labproof"
        )


def unmet(condition: Claim | Expect) -> LabproofError:
    if isinstance(condition, Claim):
        return FencedError(f"the claim on {condition.name} (epoch {condition.epoch}) is lost")
    return ConflictError(f"{condition.table}/{condition.key} changed after it was read")


def no_blob(digest: str) -> NotFoundError:
    return NotFoundError(f"no file with the digest {digest} is stored; upload it first")
