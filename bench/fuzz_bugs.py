"""Classic Raft bugs, each a small substitution in etcd raft that a build overlay applies."""

import re
from pathlib import Path
from typing import NamedTuple

from labproof_fuzzer.targets.etcd import build_adapter, raft_source


class Bug(NamedTuple):
    file: str
    pattern: str
    replacement: str
    nodes: int = 3

    def build(self) -> Path:
        original = (raft_source() / self.file).read_text()
        text, count = re.subn(self.pattern, self.replacement, original)
        if not count:
            raise LookupError(f"{self.file} has nothing like {self.pattern!r}")
        return build_adapter({self.file: text})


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
}
