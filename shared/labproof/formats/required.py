"""When a required step has failed. This turns on its action alone, never on an assertion."""

from labproof.formats.evidence import Item, StepRecord
from labproof.formats.plan import Step

_FIRST_HTTP_ERROR = 400


def failure(step: Step, record: StepRecord) -> str | None:
    """Why the steps after this one must be skipped, if they must."""
    if not step.required:
        return None
    if record.status != "captured":
        return f"it was {record.status}"
    reasons = (
        on_device(item, stop(item) or item.error or bad_status(item))
        for item in record.items(step.evidence[0].id)
    )
    return next(filter(None, reasons), None)


def stop(item: Item) -> str | None:
    return f"it met the stop pattern /{item.stopped}/" if item.stopped else None


def bad_status(item: Item) -> str | None:
    if (item.status_code or 0) >= _FIRST_HTTP_ERROR:
        return f"the answer is HTTP {item.status_code}"
    return f"it exited {item.exit_code}" if item.exit_code else None


def on_device(item: Item, reason: str | None) -> str | None:
    return f"{item.device}: {reason}" if reason and item.device else reason
