"""The landscape agent's calls. Any agent answers the first group; the rest go `.at(agent)`."""

from typing import Annotated

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.lab.actions import Action, Outcome
from labproof.lab.models import DeviceInfo, Fence, Health, Label, LeaseInfo, LeaseRequest
from labproof.messages import Digest, Message, Nothing

ACTORS = frozenset((roles.OPERATOR, roles.EXECUTOR, roles.GATE))

USUAL_HOLD = 5.0
"""The most seconds between two renewals of a lease that is held, or near the front of its queue."""
MAX_SLACK = 55.0

_Hold = Annotated[float, Field(ge=0, le=30, description="Seconds to hold the answer for news.")]


class Page(Message):
    offset: int = Field(0, ge=0)
    limit: int = Field(500, ge=1, le=500)


class DevicePage(Page):
    names: list[Label] | None = Field(None, max_length=1000, description="Only these devices.")


class Devices(Message):
    devices: list[DeviceInfo]
    total: int


class Leases(Message):
    """In the order that they were asked for, which for those that wait is the queue's."""

    leases: list[LeaseInfo]
    total: int


class Grant(Message):
    lease: LeaseInfo
    agents: dict[str, str] = Field(description="The agent of each device that is held.")
    slack: float = Field(0, description="Seconds that a waiter far back may add to its `hold`.")


class Renew(Message):
    fence: Fence
    hold: float = Field(0, ge=0, le=USUAL_HOLD + MAX_SLACK, description="Seconds, as in `Act`.")


class Revoke(Message):
    name: str


class Loan(Message):
    """May this run of this plan borrow the lease?"""

    lease: str
    run_id: str
    plan: Digest
    proof: Digest | None


class OnDevice(Message):
    fence: Fence
    device: str


class Cancel(OnDevice):
    action_id: Label


class Act(OnDevice):
    """Start the action unless its id is known under this lease's name, and say how it stands."""

    action_id: Label
    action: Action
    hold: _Hold = 0


class Progress(Message):
    outcome: Outcome | None = Field(None, description="None while it runs: ask again.")


class ReadConsole(OnDevice):
    offset: int = Field(0, ge=0, description="Counted from the start of the lease.")
    hold: _Hold = 0


class ConsoleOutput(Message):
    data: bytes
    offset: int = Field(description="Past the one asked for if older output has been dropped.")
    end: int = Field(description="The offset after all that has been captured so far.")
    capture: str = Field(description="Changes when the offsets start again, with a new agent.")
    problem: str | None = Field(None, description="Why the console is not connected just now.")
    outages: dict[int, str] | None = Field(
        None, description="Offsets at which it was not connected, and why. None: it cannot tell."
    )
    masked: bool = Field(False, description="`data` has asterisks in place of a secret.")
    held_back: int = Field(0, description="Bytes past `end` that may be the start of a secret.")


class Probe(Message):
    device: str
    power_only: bool = False


class Trust(Message):
    """Without a fingerprint, look. With one, record the key that has it."""

    device: str
    fingerprint: str | None = None


class HostKey(Message):
    """The first key on the way to a device that is not trusted, or else the device's own."""

    address: str
    fingerprint: str
    trusted: bool
    changed: bool = Field(description="Another key is on record for this address.")


DEVICES = Call("lab.devices", DevicePage, Devices, roles.EVERYONE)
LEASES = Call("lab.leases", Page, Leases, roles.EVERYONE)
ACQUIRE = Call("lab.acquire", LeaseRequest, Grant, ACTORS)
RENEW = Call("lab.renew", Renew, Grant, ACTORS)
RELEASE = Call("lab.release", Fence, Nothing, ACTORS)
REVOKE = Call("lab.revoke", Revoke, Nothing, roles.OPERATORS)
CHECK_LOAN = Call("lab.loan", Loan, Nothing, frozenset((roles.EXECUTOR,)))

ACT = Call("lab.act", Act, Progress, ACTORS)
CANCEL = Call("lab.cancel", Cancel, Progress, ACTORS)
CONSOLE = Call("lab.console", ReadConsole, ConsoleOutput, ACTORS)
PROBE = Call("lab.probe", Probe, Health, ACTORS)
TRUST = Call("lab.trust", Trust, HostKey, roles.OPERATORS)
