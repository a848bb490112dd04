package main

// From release 3.6, with AsyncStorageWrites, a node goes on while it waits for its disk.

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	furtherFeatures = `, "disk"`
	furtherOptions  = `, "AsyncStorageWrites": [false, true], "StepDownOnRemoval": [false, true], ` +
		`"MaxCommittedSizePerReady": [1048576, 1]`
)

// A backlog is the work that raft has given to its append and apply threads.
type backlog struct {
	stalled bool
	work    []message
}

func configure(c *raft.Config, options config) {
	c.AsyncStorageWrites = options.AsyncStorageWrites
	// Left at 0 it is MaxSizePerMsg, and if that is 0 too, the first commit panics.
	c.MaxCommittedSizePerReady = options.MaxCommittedSizePerReady
	c.StepDownOnRemoval = options.StepDownOnRemoval
}

func (n *node) dispatch(messages []message) {
	for _, m := range messages {
		if raft.IsLocalMsgTarget(get(m.To)) {
			n.backlog.work = append(n.backlog.work, m)
		} else {
			n.cluster.send(m)
		}
	}
	for !n.backlog.stalled && len(n.backlog.work) > 0 {
		n.complete(0)
	}
}

func (n *node) pace(kind string, count int) {
	if kind == "stall" {
		n.backlog.stalled = n.cluster.Config.AsyncStorageWrites
		n.reportDisk()
		return
	}
	for i := 0; len(n.backlog.work) > 0 && (i < count || kind == "resume"); i++ {
		n.complete(0)
		n.settle()
	}
	if kind == "resume" && n.backlog.stalled {
		n.backlog.stalled = false
		n.event("disk").raw("null").end()
	}
}

func (n *node) finishApplying() {
	for at := 0; at < len(n.backlog.work); {
		if get(n.backlog.work[at].Type) == pb.MsgStorageApply {
			n.complete(at)
			n.settle()
		} else {
			at++
		}
	}
}

func (n *node) complete(at int) {
	m := n.backlog.work[at]
	n.backlog.work = append(n.backlog.work[:at], n.backlog.work[at+1:]...)
	if get(m.Type) == pb.MsgStorageApply {
		n.apply(m.Entries)
	} else {
		var s snapshot
		if m.Snapshot != nil {
			s = value(m.Snapshot)
		}
		hard, old := hardState{get(m.Term), get(m.Vote), get(m.Commit)}, n.disk.hard
		voted := hard.Term != 0 && (hard.Term != old.Term || hard.Vote != old.Vote)
		n.persist(s, m.Entries, hard, voted || len(m.Responses) > 0)
		n.reportDisk()
	}
	n.answerReads()
	for _, response := range m.Responses {
		if get(response.To) == n.id {
			_ = n.raft.Step(response)
		} else {
			n.cluster.send(response)
		}
	}
}
