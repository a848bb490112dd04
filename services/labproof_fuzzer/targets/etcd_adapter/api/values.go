package main

// Up to release 3.6, raft's protocol buffers and their fields are values.

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

type (
	message    = pb.Message
	entry      = pb.Entry
	snapshot   = pb.Snapshot
	confState  = pb.ConfState
	savedState = pb.HardState
)

func get[T any](field T) T      { return field }
func put[T any](field T) T      { return field }
func pointer[T any](field T) *T { return &field }
func value[T any](field *T) T   { return *field }

func hardStateOf(ready *raft.Ready) hardState {
	return hardState{ready.Term, ready.Vote, ready.Commit}
}

// received is a copy that the receiver may change: a leader stamps a proposal's entries in place.
func received(m message) message {
	if m.Type == pb.MsgProp {
		m.Entries = append([]entry(nil), m.Entries...)
	}
	return m
}

func singleChange(how pb.ConfChangeType, id uint64) pb.ConfChangeSingle {
	return pb.ConfChangeSingle{Type: how, NodeID: id}
}

func memberIn(step pb.ConfChangeSingle) uint64 { return step.NodeID }

func unmarshal(data []byte, change *pb.ConfChangeV2) error { return change.Unmarshal(data) }
