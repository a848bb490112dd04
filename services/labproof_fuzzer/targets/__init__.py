"""The libraries under test. `Cluster` is the base of a target that is written in Python."""

from labproof_fuzzer.targets.cluster import Cluster, NodeState

__all__ = ["Cluster", "NodeState"]
