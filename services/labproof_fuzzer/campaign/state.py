"""A campaign's record, and each way in which it changes. Nothing here does I/O.

Episodes have no side effects, so a lease needs no fence: if its holder dies or stalls, another runs
the same episodes, and only the one that holds the lease by then may merge them.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from labproof.campaigns import Campaign, CampaignDetail
from labproof.events import Envelope
from labproof.events.fuzz import (
    Ending,
    Finding,
    FuzzFinished,
    FuzzProgressed,
    FuzzViolated,
    Progress,
)
from labproof.formats.plaintext import counted
from labproof_fuzzer.search.explorer import CORPUS_SIZE

LEASE_MS = 10_000
MAX_FINDINGS = 50

_CURVE_POINTS = 200
_ANNOUNCE_MS = 1000
_MAX_REPLICAS = 32


class Lease(BaseModel):
    """The episodes from `start` up to `stop`. Once it has run out, anyone may take it."""

    start: int
    stop: int
    holder: str = ""
    since: int = 0
    until: int = 0
    shrinking: str | None = None
    drafts: list[Finding] = []
    """What its holder has found, and not yet shrunk."""


class CampaignState(BaseModel):
    campaign: Campaign
    requests: list[Envelope]
    """Those that wait for the end. Progress answers the last."""
    leases: list[Lease] = []
    next_episode: int = 0
    merges: int = 0
    corpus: list[tuple[int, int]] = []
    """The merges whose schedules are still in the store, and how many each has."""
    findings: dict[str, Finding] = {}
    curve: list[Progress] = []
    curve_stride: int = 1
    clock: int = 0
    """Until when the campaign's seconds have been counted."""
    announced: int = 0
    idle: int = 0
    """Episodes in which nothing went wrong, and nothing was committed."""
    first_unconfirmed: str | None = None

    @property
    def id(self) -> str:
        return self.campaign.campaign_id

    @property
    def running(self) -> bool:
        return self.campaign.status == "running"

    def lease(self, holder: str, size: int, now: int) -> Lease | None:
        """The earliest episodes that nobody is running, if the campaign has room for a worker."""
        settings, held = self.campaign.settings, self._held(now)
        if not self.running or self._is_over() or len(held) == settings.workers:
            return None
        lease = next((lease for lease in self.leases if lease.until <= now), None)
        if lease is None:
            stop = min(self.next_episode + size, settings.episodes or self.next_episode + size)
            if stop == self.next_episode:
                return None
            self.leases.append(lease := Lease(start=self.next_episode, stop=stop))
            self.next_episode = stop
        lease.holder, lease.since, lease.until = holder, now, now + LEASE_MS
        return lease

    def held_by(self, holder: str) -> Lease | None:
        return next((lease for lease in self.leases if lease.holder == holder), None)

    def renew(self, lease: Lease, now: int, shrinking: str | None) -> None:
        lease.until, lease.shrinking = now + LEASE_MS, shrinking
        self._spend(lease, now)

    def release(self, lease: Lease) -> None:
        lease.holder, lease.until, lease.shrinking = "", 0, None

    def merge(self, lease: Lease, gain: Progress, replica: str, now: int) -> None:
        """Count the first `gain.episodes` of a lease, and free the rest."""
        self._spend(lease, now)
        self.release(lease)
        lease.start, lease.drafts = lease.start + gain.episodes, []
        self.leases = [lease for lease in self.leases if lease.start < lease.stop]
        self._add(**gain.model_dump(include={"episodes", "states", "unconfirmed", "known"}))
        if replica not in (replicas := self.campaign.replicas) and len(replicas) < _MAX_REPLICAS:
            self._change(replicas=[*replicas, replica])
        self.merges += 1
        if self.merges % self.curve_stride == 0:
            self.curve.append(self.campaign.progress)
        if len(self.curve) >= _CURVE_POINTS:
            self.curve, self.curve_stride = self.curve[1::2], self.curve_stride * 2

    def note(self, findings: Sequence[Finding], sightings: Mapping[str, int]) -> list[Finding]:
        """Count how often each cause showed, and return the findings that are new."""
        new = [finding for finding in findings if finding.id not in self.findings]
        new = new[: MAX_FINDINGS - len(self.findings)]
        counts = Counter(sightings) + Counter({id: f.count for id, f in self.findings.items()})
        self.findings = {
            finding.id: finding.model_copy(update={"count": counts[finding.id]})
            for finding in (*self.findings.values(), *new)
        }
        self._add(findings=len(new))
        return new

    def note_doubts(self, idle: int, unconfirmed: Sequence[str]) -> None:
        self.idle += idle
        self.first_unconfirmed = self.first_unconfirmed or next(iter(unconfirmed), None)

    def adopt_drafts(self) -> list[Finding]:
        """A campaign that ends reports what it was still shrinking, as it was found."""
        drafts = {draft.id: draft for lease in self.leases for draft in lease.drafts}
        for lease in self.leases:
            lease.drafts = []
        return self.note(list(drafts.values()), dict.fromkeys(drafts, 1))

    def keep_corpus(self, entries: int) -> list[int]:
        """Note the last merge's schedules, and return the merges whose own have aged out."""
        self.corpus.append((self.merges, entries))
        aged = []
        while sum(size for _, size in self.corpus[1:]) >= CORPUS_SIZE:
            aged.append(self.corpus.pop(0)[0])
        return aged

    def is_complete(self, now: int) -> bool:
        settings = self.campaign.settings
        if settings.fail_fast and self.findings:
            return True
        return self._is_over() and not self._held(now)

    def conclusion(self) -> tuple[Ending, str | None]:
        """At its limit. To be completed with no finding is to pass, so that takes evidence."""
        progress = self.campaign.progress
        if self.findings:
            return "completed", None
        if self.first_unconfirmed:
            return "failed", (
                f"{counted(progress.unconfirmed, 'alarm')} did not come back when replayed, first "
                f"{self.first_unconfirmed}; test the target with `labproof fuzz check-target`, or "
                "after a hang raise the timeout"
            )
        if progress.known + self.idle >= progress.episodes:
            return "failed", (
                f"it proves nothing: of {counted(progress.episodes, 'episode')}, "
                f"{progress.known:,} ran into a known finding and {self.idle:,} committed nothing; "
                "run more, or leave out what the known findings need"
            )
        return "completed", None

    def end(self, status: Ending, reason: str | None = None) -> None:
        self._change(status=status, reason=reason)
        for lease in self.leases:
            self.release(lease)

    def resume(self, requested_by: str | None = None) -> None:
        self._change(status="running", reason=None, requested_by=requested_by, cancelled_by=None)

    def note_cancel(self, by: str) -> None:
        self._change(cancelled_by=by)

    def is_due_to_announce(self, now: int) -> bool:
        return now - self.announced >= _ANNOUNCE_MS

    def announce(self, now: int) -> FuzzProgressed:
        self.announced = now
        return FuzzProgressed(
            campaign_id=self.id,
            target=self.campaign.settings.target,
            shrinking=sorted({lease.shrinking for lease in self._held(now) if lease.shrinking}),
            **dict(self.campaign.progress),
        )

    def violated(self, finding: Finding) -> FuzzViolated:
        target = self.campaign.settings.target
        return FuzzViolated(campaign_id=self.id, target=target, **dict(finding))

    def finished(self) -> FuzzFinished:
        campaign = self.campaign
        assert campaign.status != "running"
        return FuzzFinished(
            campaign_id=self.id,
            target=campaign.settings.target,
            status=campaign.status,
            reason=campaign.reason,
            violations=list(self.findings.values()),
            **dict(campaign.progress),
        )

    def overview(self) -> Campaign:
        drafts = {draft.id for lease in self.leases for draft in lease.drafts}
        return self.campaign.model_copy(update={"shrinking": sorted(drafts - self.findings.keys())})

    def detail(self) -> CampaignDetail:
        progress = self.campaign.progress
        curve = [point for point in self.curve if point.episodes < progress.episodes]
        findings = list(self.findings.values())
        return CampaignDetail(**dict(self.overview()), curve=[*curve, progress], findings=findings)

    def _held(self, now: int) -> list[Lease]:
        return [lease for lease in self.leases if lease.until > now]

    def _is_over(self) -> bool:
        settings, progress = self.campaign.settings, self.campaign.progress
        out_of_time = settings.seconds is not None and progress.seconds >= settings.seconds
        return (out_of_time and progress.episodes > 0) or progress.episodes == settings.episodes

    def _spend(self, lease: Lease, now: int) -> None:
        """Only time in which somebody was at work counts: not a queue, a stop or an outage."""
        self._add(seconds=max(now - max(self.clock, lease.since), 0) / 1000)
        self.clock = max(self.clock, now)

    def _add(self, **gains: float) -> None:
        progress = self.campaign.progress
        sums = {name: round(getattr(progress, name) + gain, 3) for name, gain in gains.items()}
        self._change(progress=progress.model_copy(update=sums))

    def _change(self, **fields: object) -> None:
        self.campaign = self.campaign.model_copy(update=fields)
