"""Classic Raft bugs, each a small substitution in a copy of etcd raft's source."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.etcd import MODULE, debian_source

NEWEST_ETCD_RAFT = "v3.7.0"


def module_source(version: str) -> Path:
    command = ["go", "mod", "download", "-json", f"{MODULE}@{version}"]
    return Path(json.loads(subprocess.check_output(command, cwd=tempfile.gettempdir()))["Dir"])


def _copy_source(original: Path, library: Path) -> None:
    for file in (*original.rglob("*.go"), *original.glob("go.*")):
        (copy := library / file.relative_to(original)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _substitute(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text())
    if not count:
        raise LookupError(f"{file.name} has nothing like {pattern!r}")
    file.write_text(text)


def copy_fixed_etcd_raft(checkout: Path) -> None:
    """The newest release, with the fixes that docs/fuzz-findings.md suggests."""
    _copy_source(module_source(NEWEST_ETCD_RAFT), checkout)
    raft = checkout / "raft.go"
    _substitute(raft, r"else ({\s+r.becomeLeader\(\))", r"else if r.trk.Votes[r.id] \1")
    _substitute(
        raft,
        r"(?s)if (r.trk.IsSingleton\(\) {.*?)return nil\s+}(.*func sendMsgReadIndexResponse.*?{)",
        r"\2\nif _, votes := r.trk.Voters[0][r.id]; votes && \1return\n}",
    )


class Bug(NamedTuple):
    file: str
    pattern: str
    replacement: str
    nodes: int = 3
    target: str = "etcd"

    def copy_to(self, checkout: Path) -> None:
        if self.target == "etcd":
            original, library = debian_source() / "raft", checkout / "raft"
        else:
            original, library = module_source(NEWEST_ETCD_RAFT), checkout
        _copy_source(original, library)
        _substitute(library / self.file, self.pattern, self.replacement)

    def command(self) -> list[str]:
        with tempfile.TemporaryDirectory() as checkout:
            self.copy_to(Path(checkout))
            return installed_command(self.target, Path(checkout))


BUGS = {
    # At three nodes, a third and one is a true majority.
    "small quorum": Bug("quorum/majority.go", r"(n|len\(c\))/2 \+ 1", r"\1/3 + 1", nodes=5),
    "vote ignores last log term": Bug(
        "log.go", r"return term > l.lastTerm\(\) .*", "return lasti >= l.lastIndex()"
    ),
    "vote not persisted": Bug("raft.go", r"r.Vote = state.Vote", ""),
    "stale-term vote counted": Bug(
        "raft.go", r"(case m.Term < r.Term):", r"\1 && m.Type != pb.MsgVoteResp:"
    ),
    "unclamped heartbeat commit": Bug(
        "raft.go", r"commit := min\(.*", "commit := r.raftLog.committed"
    ),
    "stale append truncates": Bug("log.go", r"case ci == 0:", r"\g<0> l.append(ents...)"),
    "Figure 8": Bug("log.go", r"(if maxIndex > l.committed) &&.*", r"\1 {"),
    "append ignores previous term": Bug(
        "log.go", r"if l.matchTerm\(index, logTerm\)", "if index <= l.lastIndex()"
    ),
    "stale leader obeyed": Bug(
        "raft.go", r"(case m.Term < r.Term):", r"\1 && m.Type != pb.MsgApp:"
    ),
    # At three nodes, an entry that one follower matches is committed anyway.
    "match survives a new term": Bug("raft.go", r"Match: +0,", "Match: pr.Match,", nodes=5),
    "lost probe never resent": Bug("raft.go", r"pr.ProbeSent = false", ""),
    # Snapshots
    "stale snapshot installed": Bug(
        "raft.go",
        r"if (s.Metadata.Index <= r.raftLog.committed|r.raftLog.matchTerm\(s.Meta.*) {",
        "if s.Metadata.Index <= r.raftLog.firstIndex()-1 {",
    ),
    "snapshot ignores the entry's term": Bug(
        "raft.go",
        r"if r.raftLog.matchTerm\(s.Meta.*",
        "if s.Metadata.Index <= r.raftLog.lastIndex() {",
    ),
    "ignored snapshot acknowledges the log": Bug(
        "raft.go", r"(ignored snapshot.*\n.*\n.*Index: r.raftLog.)committed", r"\1lastIndex()"
    ),
    # Membership
    "two changes at once": Bug("raft.go", r"alreadyPending := .*", "alreadyPending := false"),
    "new leader forgets a pending change": Bug(
        "raft.go", r"r.pendingConfIndex = r.raftLog.lastIndex\(\)\n\n", "\n"
    ),
    "joint commit needs one majority": Bug("quorum/joint.go", r"if idx0 < idx1 {", "if true {"),
    "joint election needs one majority": Bug("quorum/joint.go", r"if r1 == r2 {", "if true {"),
    # Reads
    "read without a quorum": Bug(
        "raft.go", r"if r.prs.IsSingleton\(\) {", "if r.committedEntryInCurrentTerm() {"
    ),
    "read before the term's first commit": Bug(
        "raft.go", r"if !r.committedEntryInCurrentTerm\(\) {(\n\t+r.pendingRead)", r"if false {\1"
    ),
    "follower reads at its own commit": Bug(
        "raft.go", r"ReadState{Index: m.Index,", "ReadState{Index: r.raftLog.committed,"
    ),
    # Disk order
    "append acknowledged before it is stored": Bug(
        "raft.go",
        r"if m.GetType\(\) == pb.MsgAppResp (\|\| m.GetType\(\) == pb.MsgVoteResp)",
        r"if m.GetType() == pb.MsgAppResp && m.GetTo() == r.id \1",
        target="etcd-raft",
    ),
    "vote sent before it is stored": Bug(
        "raft.go",
        r"(pb.MsgAppResp \|\| m.GetType\(\) == pb.MsgVoteResp)",
        r"\1 && m.GetTo() == r.id",
        target="etcd-raft",
    ),
}

UNREACHED = {
    "follower commits past the append": Bug(
        "log.go", r"min\(committed, lastnewi\)", "min(committed, l.lastIndex())"
    ),
}
