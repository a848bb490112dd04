version: 1
known:
  - finding: state-machine-safety
    trigger: append_entries
    needs: [snapshot]
    note: A piece of a snapshot commits stale entries.
  - finding: durable-commit
    trigger: restart
    needs: [crash, snapshot]
    note: A restart just after a snapshot drops the journal.
  - finding: membership
    needs: [membership, snapshot]
    note: A snapshot holds members that are not committed.
  - finding: leader-completeness
    trigger: response_vote
    needs: [crash, membership]
    note: A restart forgets the members in the log.
  - finding: election-safety
    trigger: response_vote
    needs: [crash, membership]
    note: A restart forgets the members in the log, and a term gets two leaders.
  - finding: progress
    needs: [membership]
    note: A removal that is lost shuts out the leader.
  - finding: valid-commit.minority
    trigger: next_node_idx
    min_nodes: 5
    note: A reply of an old term is counted.
  - finding: panic.93aeea
    needs: [membership]
    options: {appendEntriesBatchSizeBytes: 20}
    note: A large command is cut short.
  - finding: progress
    options: {appendEntriesBatchSizeBytes: 20}
    note: A follower never catches up.
  - finding: monotonic-commit
    trigger: append_entries
    options: {appendEntriesBatchSizeBytes: 20}
    note: An append cuts committed entries.
  - finding: monotonic-commit
    trigger: append_entries
    needs: [snapshot]
    note: An old snapshot rewinds a follower.
  - finding: valid-commit.minority
    trigger: next_node_idx
    needs: [crash, snapshot]
    note: A restart just after a snapshot drops the journal, with an entry that then commits.
  - finding: acknowledged-write.uncommitted
    trigger: append_entries
    needs: [crash]
    note: A restarted follower reuses a request id.
