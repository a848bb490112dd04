"""What every Raft promises, checked after each event of an episode."""

from labproof_fuzzer.referee.promises import PROMISES, Violation
from labproof_fuzzer.referee.referee import Referee

__all__ = ["PROMISES", "Referee", "Violation"]
