"""Judging a run's folder, wherever it has been copied to."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError, SourceError
from labproof.formats.evidence import PLAN_FILE, SEAL_FILE, SUMMARY_FILE, timestamp
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import read_bytes
from labproof.formats.verdict import DECISIONS_FILE, VERDICT_FILE, Decision, Decisions, Verdict
from labproof.ids import digest_of
from labproof.ports import MAX_BLOB_BYTES
from labproof.runs.reports import write_file, write_reports
from labproof_reviewer.evidence.judge import judge
from labproof_reviewer.evidence.sealed import SealedRun

NO_DECISIONS = "none"


async def judge_folder(
    folder: Path, seal: str | None = None, decisions: str | None = None
) -> Verdict:
    """Writes nothing. `seal` and `decisions` are the digests that those two files must have."""
    _check_is_a_run(folder)

    async def fetch(path: str, digest: str | None) -> bytes | None:
        if not (folder / path).is_file():
            return None
        try:
            with (folder / path).open("rb") as file:
                return file.read(min((folder / path).stat().st_size, MAX_BLOB_BYTES) + 1)
        except OSError as error:
            raise SourceError(str(folder / path), f"cannot be read: {error.strerror}") from None

    run = await SealedRun.open(fetch, _seal_last_judged(folder) if seal is None else seal)
    if decisions not in (None, found := decisions_digest(folder)):
        run.problems[DECISIONS_FILE] = (
            f"{DECISIONS_FILE} is not the one that was pinned: it is {found}, not {decisions}"
        )
        return await judge(run)
    return await judge(run, _read_decisions(folder))


def decisions_digest(folder: Path) -> str:
    path = folder / DECISIONS_FILE
    return digest_of(read_bytes(path)) if path.exists() else NO_DECISIONS


def decide(
    verdict: Verdict, ids: Sequence[str], *, accepted: bool, by: str, note: str
) -> list[Decision]:
    """Decisions on the named HUMAN_REVIEW assertions or steps, or else on all that wait."""
    if verdict.problems or not verdict.seal:
        raise InputError(f"nothing can be settled on this evidence: {verdict.reason}")
    reviews = [result for result in verdict.results() if result.operator == "HUMAN_REVIEW"]
    chosen = [] if ids else [result.id for result in reviews if result.verdict == "PARTIAL"]
    known = list(dict.fromkeys(result.id for result in reviews))
    for wanted in ids:
        matching = [id for id in known if wanted.upper() in (id.upper(), id.upper().split(":")[0])]
        if not matching:
            hint = did_you_mean(wanted, known) or f"; it has {', '.join(known) or 'none'}"
            raise InputError(f"the plan has no HUMAN_REVIEW {wanted!r}{hint}")
        chosen += matching
    if not chosen:
        hint = f"; to decide anew, name one of {', '.join(known)}" if known else ""
        raise InputError(f"no HUMAN_REVIEW in this run waits for a decision{hint}")
    facts = {"by": by[:200], "note": note[:2000], "decided_at": timestamp(), "seal": verdict.seal}
    return [Decision(assertion=id, accepted=accepted, **facts) for id in dict.fromkeys(chosen)]


async def settle_folder(folder: Path, decisions: Sequence[Decision]) -> Verdict:
    """Record decisions beside the evidence, and bring the verdict and its reports up to date."""
    everything = Decisions(decisions=[*_read_decisions(folder), *decisions])
    write_file(folder / DECISIONS_FILE, everything.encode())
    verdict = await judge_folder(folder)
    write_reports(folder, verdict)
    return verdict


def _check_is_a_run(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder of one run")
    if not any((folder / name).exists() for name in (SEAL_FILE, PLAN_FILE, SUMMARY_FILE)):
        inner = next(folder.glob(f"*/{SEAL_FILE}"), None)
        hint = f"; give the folder of one run, such as {inner.parent}" if inner else ""
        raise InputError(f"{folder} holds no run: it has no {SUMMARY_FILE}{hint}")


def _seal_last_judged(folder: Path) -> str | None:
    with suppress(SourceError):
        return Verdict.decode(read_bytes(folder / VERDICT_FILE), VERDICT_FILE).seal
    return None


def _read_decisions(folder: Path) -> list[Decision]:
    path = folder / DECISIONS_FILE
    return Decisions.decode(read_bytes(path), str(path)).decisions if path.exists() else []
