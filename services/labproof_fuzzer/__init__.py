"""The fuzzer: drives real Raft libraries through replayable schedules."""
