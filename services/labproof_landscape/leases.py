"""Who holds which devices and who is next, with no I/O and no clock of its own.

    (none) --acquire--> waiting --all its devices are free--> held
    waiting, held --acquire with a higher epoch--> the same, under that epoch
    waiting, held --release, revoke, expire, or its parent ends--> (none)

A lease gets all of its devices in one step, so none holds some while it waits for others, and
there is no deadlock. One that waits keeps later ones off the devices it needs, so none starves.
"""

import copy
import hmac
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from labproof.errors import DeniedError, InputError, UnavailableError
from labproof.events.device import DeviceLeased, DeviceReleased, Ending
from labproof.lab import DeviceInfo, Fence, LeaseInfo, LeaseRequest, Want
from labproof.lab.calls import MAX_SLACK, USUAL_HOLD, Loan
from labproof.lab.lending import SECRET_VARIABLE, lease_proof
from labproof.messages import Message
from labproof_landscape.lease_queues import LeaseQueues

MAX_LEASES = 10_000
_RIVALS_SHOWN = 5
_PLACES_PER_SECOND = 4


class Need(Message):
    candidates: list[str]
    count: int


class LeaseRecord(Message):
    """A lease. It waits for as long as it has `needs`."""

    name: str
    epoch: int
    holder: str
    requested_by: str | None = None
    within: str | None
    ttl: float
    capture: bool
    wanted: list[str]
    needs: list[Need]
    picks: list[list[str]]
    requested_at: int
    granted_at: int | None = None
    expires_at: int
    via: str
    """The agent that last heard from the holder."""
    secret: str | None = None
    """None in a lease that release 0.1.0 stored."""

    @property
    def title(self) -> str:
        """Who holds it, in a few words."""
        holder = self.holder or self.name
        return f"{holder} for {self.requested_by}" if self.requested_by else holder

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(name for pick in self.picks for name in pick))

    @property
    def candidates(self) -> set[str]:
        return {name for need in self.needs for name in need.candidates}


class NotHeldError(DeniedError):
    """There is no lease of that name."""


class LeaseBook:
    """Each change adds to `changed`, `events` and `ended` what must be recorded with it."""

    def __init__(self, entries: Iterable[LeaseRecord] = ()) -> None:
        self.entries: dict[str, LeaseRecord] = {}
        self.changed: dict[str, None] = {}
        """The names of the leases that were written or dropped, new ones in the queue's order."""
        self.events: list[DeviceLeased | DeviceReleased] = []
        self.ended: list[tuple[LeaseRecord, Ending]] = []
        self._queues = LeaseQueues()
        for entry in entries:
            self.put(entry)

    def draft(self) -> "LeaseBook":
        """A copy with no changes yet."""
        draft = LeaseBook()
        draft.entries, draft._queues = self.entries.copy(), copy.copy(self._queues)
        return draft

    def put(self, entry: LeaseRecord) -> None:
        """Write a lease as it is. A new one comes last, and a known one keeps its place."""
        old = self.entries.get(entry.name)
        if not old or _claims(old) != _claims(entry):
            if old:
                self._queues.withdraw(old.name, old.within, old.devices, old.candidates)
            self._queues.enter(entry.name, entry.within, entry.devices, entry.candidates)
        self.entries[entry.name] = entry
        self.changed[entry.name] = None

    def drop(self, name: str) -> None:
        """Take a lease out, and grant nothing."""
        if entry := self.entries.pop(name, None):
            self._queues.withdraw(name, entry.within, entry.devices, entry.candidates)
            self._queues.forget(name)
            self.changed[name] = None

    def acquire(
        self, request: LeaseRequest, devices: Sequence[DeviceInfo], now: int, via: str
    ) -> None:
        if known := self.entries.get(request.name):
            self._take_over(known, request)
        else:
            self._enqueue(request, devices, now, via)
        self.renew(Fence(name=request.name, epoch=request.epoch), now, via)
        self._grant(self.entries[request.name].within, now)

    def renew(self, fence: Fence, now: int, via: str, hold: float = 0) -> None:
        """A waiter is silent for the `hold` seconds in which it waits for the answer."""
        entry = self.check(fence)
        # Its hold is by the place that it had, and has a third of a short ttl for the usual part.
        slack = max(self.slack(entry), hold - min(USUAL_HOLD, entry.ttl / 3)) if entry.needs else 0
        self._update(entry, expires_at=now + round((entry.ttl + slack) * 1000), via=via)

    def slack(self, entry: LeaseRecord) -> float:
        """How much longer than usual a waiter may be silent. If all of a long queue renewed at one
        pace, that alone could take all the time that an agent has."""
        most = round((USUAL_HOLD + MAX_SLACK) * _PLACES_PER_SECOND)
        ahead = self._queues.count_ahead(entry.name, entry.within, entry.candidates)
        return max(0, min(ahead, most) / _PLACES_PER_SECOND - USUAL_HOLD)

    def end(self, name: str, ending: Ending, now: int, by: str | None = None) -> None:
        if entry := self.entries.get(name):
            self._remove(entry, ending, by)
            self._grant(entry.within, now)

    def check(self, fence: Fence, device: str | None = None) -> LeaseRecord:
        """The lease, if the fence is its current one and it holds the device."""
        if (entry := self.entries.get(fence.name)) is None:
            raise NotHeldError(f"the lease {fence.name} is not held")
        if entry.epoch != fence.epoch:
            raise stale(fence, entry.epoch)
        if device is not None and device not in entry.devices:
            raise DeniedError(f"the lease {fence.name} does not hold {device}")
        return entry

    def check_loan(self, loan: Loan) -> None:
        if (entry := self.entries.get(loan.lease)) is None:
            raise NotHeldError(f"the lease {loan.lease} is not held, so nothing can work under it")
        if entry.secret is None:
            # A gate of 0.1.0 may have asked for a run before the upgrade, with no proof.
            is_lent = entry.name.startswith("gate-")
        else:
            proof = lease_proof(entry.secret, loan.run_id, loan.plan)
            is_lent = hmac.compare_digest(proof, loan.proof or "")
        if not is_lent:
            raise DeniedError(
                f"borrowing the lease {loan.lease} needs its secret; set {SECRET_VARIABLE} to "
                "what its holder was given, or leave the lease out to queue for the devices"
            )

    def describe(self, entry: LeaseRecord) -> LeaseInfo:
        fields = entry.model_dump(exclude={"needs", "via", "capture", "secret"})
        state = "waiting" if entry.needs else "held"
        return LeaseInfo.model_validate({**fields, "state": state, "behind": self._behind(entry)})

    def _behind(self, entry: LeaseRecord) -> list[str]:
        rivals = self._queues.ahead_of(entry.name, entry.within, entry.candidates, _RIVALS_SHOWN)
        return [self.entries[name].title for name in rivals]

    def _take_over(self, known: LeaseRecord, request: LeaseRequest) -> None:
        if request.epoch < known.epoch:
            raise stale(Fence(name=request.name, epoch=request.epoch), known.epoch)
        if request.epoch > known.epoch:
            changes = request.model_dump(include={"epoch", "holder", "requested_by", "ttl"})
            changes["secret"] = known.secret and request.secret
            self._announce_grant(self._update(known, **changes))
        elif (request.holder, request.requested_by) != (known.holder, known.requested_by):
            raise DeniedError(f"the lease {known.name} belongs to {known.title}; use another name")
        elif known.secret:
            self._update(known, secret=request.secret)

    def _enqueue(
        self, request: LeaseRequest, devices: Sequence[DeviceInfo], now: int, via: str
    ) -> None:
        if len(self.entries) >= MAX_LEASES:
            raise UnavailableError(f"{MAX_LEASES:,} leases are held or waiting; try again later")
        named = {device.name: [device] for device in devices}
        pools = ((want, named.get(want.name or "", devices)) for want in request.wants)
        entry = LeaseRecord(
            **request.model_dump(exclude={"wants"}),
            wanted=[want.name or str(want) for want in request.wants],
            needs=[self._need(want, pool, request.within) for want, pool in pools],
            picks=[],
            requested_at=now,
            expires_at=now,
            via=via,
        )
        self.put(entry)

    def _need(self, want: Want, devices: Sequence[DeviceInfo], within: str | None) -> Need:
        names = [device.name for device in want.candidates(devices)]
        count = len(names) if want.count == "all" else want.count
        if within is not None:
            if (parent := self.entries.get(within)) is None or parent.needs:
                raise DeniedError(f"the lease {within} is not held, so nothing can work under it")
            lent = set(names).intersection(chain.from_iterable(parent.picks))
            names = [name for name in names if name in lent]
            if len(names) < count:
                held = ", ".join(parent.devices)
                raise InputError(f"{want} is wanted, but the lease {within} holds only {held}")
        return Need(candidates=names, count=count)

    def _grant(self, within: str | None, now: int) -> None:
        free = self._queues.free_and_wanted(within)
        for name in self._queues.waiting_for(within, free):
            entry = self.entries[name]
            picks = [_pick(need, free) for need in entry.needs]
            for need, pick in zip(entry.needs, picks, strict=True):
                free.difference_update(pick or need.candidates)
            if all(picks):
                self._announce_grant(self._update(entry, needs=[], picks=picks, granted_at=now))
            if not free:
                return

    def _remove(self, entry: LeaseRecord, ending: Ending, by: str | None) -> None:
        for child in self._queues.within(entry.name, entry.devices):
            self._remove(self.entries[child], "revoked", by)
        self.drop(entry.name)
        self.ended.append((entry, ending))
        self.events += [
            DeviceReleased(**fields, reason=ending, ended_by=by) for fields in _tidings(entry)
        ]

    def _update(self, entry: LeaseRecord, **changes: object) -> LeaseRecord:
        self.put(entry := entry.model_copy(update=changes))
        return entry

    def _announce_grant(self, entry: LeaseRecord) -> None:
        self.events += [DeviceLeased(**fields) for fields in _tidings(entry)]


def stale(fence: Fence, epoch: int) -> DeniedError:
    return DeniedError(
        f"the lease {fence.name} was taken over: epoch {fence.epoch} is stale, it is now {epoch}"
    )


def _claims(entry: LeaseRecord) -> tuple[object, ...]:
    return entry.within, entry.needs, entry.picks


def _pick(need: Need, free: set[str]) -> list[str]:
    found = [name for name in need.candidates if name in free]
    return found[: need.count] if len(found) >= need.count else []


def _tidings(entry: LeaseRecord) -> list[dict[str, Any]]:
    shared = entry.model_dump(include={"epoch", "holder", "requested_by", "within"})
    return [{"device": device, "lease": entry.name, **shared} for device in entry.devices]
