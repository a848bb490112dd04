"""The smallest service. It borrows the reviewer's event types, and so its permissions."""

from labproof.events import Envelope, Payload
from labproof.runtime import Worker


class Question(Payload):
    event_type = "wicked.review.requested"
    handled_by = ("reviewer",)

    text: str


class Answer(Payload):
    event_type = "wicked.review.completed"

    text: str


def question(text, **fields):
    return Envelope.of(Question(text=text), **fields)


async def echo(job):
    await job.finish(Answer(text=job.payload.text))


async def mount(backend, handle, **policy):
    return await backend.mount("reviewer", lambda _ports: [Worker(Question, handle)], **policy)
