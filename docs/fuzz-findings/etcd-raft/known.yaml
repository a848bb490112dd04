version: 1
known:
  - finding: monotonic-term.leader
    trigger: restart
    needs: [crash, disk]
    options: {AsyncStorageWrites: true}
    note: A node leads a term that it has not stored.
  - finding: linearizable-read
    trigger: read
    needs: [membership, read]
    options: {StepDownOnRemoval: false}
    note: A leader that has lost its vote by a removal answers reads alone.
  - finding: linearizable-read
    trigger: read
    needs: [learners, read]
    options: {StepDownOnRemoval: false}
    note: A leader that has lost its vote as a learner answers reads alone.
  - finding: linearizable-read
    trigger: read
    needs: [joint, read]
    options: {StepDownOnRemoval: false}
    note: A leader that has lost its vote in a joint change answers reads alone.
  - finding: linearizable-read
    trigger: read
    needs: [crash, disk, read]
    options: {AsyncStorageWrites: true}
    note: A single voter answers reads before it has committed in its term.
