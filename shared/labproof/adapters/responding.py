"""What every bus does around a responder, so that a caller sees the same on each."""

import logging

from labproof.errors import InputError, LabproofError, NoAnswerError
from labproof.ports import MAX_CALL_BYTES, Responder, Sender

log = logging.getLogger(__name__)


def check_call_size(name: str, data: bytes) -> bytes:
    if len(data) > MAX_CALL_BYTES:
        raise InputError(
            f"a message of {name} is {len(data):,} bytes, over the limit of {MAX_CALL_BYTES:,}"
        )
    return data


def unanswered(name: str, why: str) -> NoAnswerError:
    return NoAnswerError(f"no answer to {name}: {why}")


async def respond(
    name: str, responder: Responder, sender: Sender, question: bytes
) -> bytes | LabproofError:
    """The answer, or the error to raise at the caller."""
    try:
        return check_call_size(name, await responder(sender, question))
    except LabproofError as error:
        return error
    except Exception as error:
        log.exception("%s failed", name)
        return LabproofError(f"{name} failed with {type(error).__name__}; see the service's log")
