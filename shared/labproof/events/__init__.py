"""The envelope, and one typed payload for each event."""

from labproof.events.envelope import Envelope, Payload
from labproof.events.filters import Filter

__all__ = ["Envelope", "Filter", "Payload"]
