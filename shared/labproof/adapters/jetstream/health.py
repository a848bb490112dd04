"""Tells a server that has switched JetStream off from one that is well, or merely away."""

from labproof import roles
from labproof.adapters.jetstream.address import Address
from labproof.adapters.jetstream.link import Link
from labproof.adapters.jetstream.stream import Retention, Stream
from labproof.errors import LabproofError, NoAnswerError


async def jetstream_is_off(operator_url: str) -> bool:
    """A server whose disk was full leaves JetStream off until it is restarted."""
    link = Link(Address.parse(operator_url, roles.OPERATOR))
    try:
        await link.open()
    except LabproofError:
        return False
    try:
        await Stream(link, Retention()).ask("$JS.API.INFO")
    except NoAnswerError:
        return True
    finally:
        await link.close()
    return False
