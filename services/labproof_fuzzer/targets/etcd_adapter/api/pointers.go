package main

// From release 3.7, raft's protocol buffers and their fields are pointers.

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

type (
	message    = *pb.Message
	entry      = *pb.Entry
	snapshot   = *pb.Snapshot
	confState  = *pb.ConfState
	savedState = *pb.HardState
)

func get[T any](field *T) (content T) {
	if field != nil {
		content = *field
	}
	return content
}

func put[T any](field T) *T      { return &field }
func pointer[T any](field *T) *T { return field }
func value[T any](field *T) *T   { return field }

func hardStateOf(ready *raft.Ready) hardState {
	return hardState{ready.GetTerm(), ready.GetVote(), ready.GetCommit()}
}

// received is a copy that the receiver may change, of the kinds that it stamps or forwards.
func received(m message) message {
	switch m.GetType() {
	case pb.MsgProp, pb.MsgReadIndex, pb.MsgTransferLeader, pb.MsgSnap:
		return proto.Clone(m).(message)
	}
	return m
}

func singleChange(how pb.ConfChangeType, id uint64) *pb.ConfChangeSingle {
	return &pb.ConfChangeSingle{Type: &how, NodeId: &id}
}

func memberIn(step *pb.ConfChangeSingle) uint64 { return step.GetNodeId() }

func unmarshal(data []byte, change *pb.ConfChangeV2) error { return proto.Unmarshal(data, change) }
