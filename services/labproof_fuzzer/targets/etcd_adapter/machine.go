package main

import (
	"encoding/binary"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

type read struct{ number, index uint64 }

// A machine is the application: the writes that it has applied, and the clients that wait for it.
type machine struct {
	index   uint64
	writes  []uint64
	members confState
	waiting map[uint64]bool
	reads   []read
}

func newMachine(d *disk) machine {
	m := machine{members: d.members, waiting: map[uint64]bool{}}
	if s := d.snapshot(); !raft.IsEmptySnap(s) {
		m.restore(s)
	}
	return m
}

func (m *machine) restore(s snapshot) {
	m.index, m.writes, m.members = get(s.Metadata.Index), decode(s.Data), s.Metadata.ConfState
}

func (n *node) apply(entries []entry) {
	m := &n.machine
	for _, e := range entries {
		m.index = get(e.Index)
		if write := writeIn(e); write != 0 {
			m.writes = append(m.writes, write)
			if m.waiting[write] {
				delete(m.waiting, write)
				n.event("ack").numbers(write).end()
			}
		} else if get(e.Type) == pb.EntryConfChangeV2 {
			n.changeMembers(e.Data)
		}
	}
	if len(entries) > 0 {
		n.reportApplied()
	}
}

func (n *node) changeMembers(data []byte) {
	change := &pb.ConfChangeV2{}
	must(unmarshal(data, change))
	if n.leavesNoVoter(change) {
		return // The application must cancel such a change.
	}
	n.machine.members = value(n.raft.ApplyConfChange(change))
	n.reportMembers(n.machine.members)
	if n.disk.snapshotIndex() > 0 {
		n.takeSnapshot() // A new member refuses a snapshot that does not name it.
	}
}

func (n *node) leavesNoVoter(change *pb.ConfChangeV2) bool {
	voters := map[uint64]bool{}
	for _, id := range n.machine.members.Voters {
		voters[id] = true
	}
	for _, step := range change.Changes {
		if get(step.Type) == pb.ConfChangeAddNode {
			voters[memberIn(step)] = true
		} else {
			delete(voters, memberIn(step))
		}
	}
	return len(voters) == 0
}

func confChange(kind string, member, other int, explicit bool) *pb.ConfChangeV2 {
	change := &pb.ConfChangeV2{}
	add := func(how pb.ConfChangeType, id int) {
		change.Changes = append(change.Changes, singleChange(how, uint64(id)))
	}
	switch kind {
	case "add":
		add(pb.ConfChangeAddNode, member)
	case "remove":
		add(pb.ConfChangeRemoveNode, member)
	case "learner":
		add(pb.ConfChangeAddLearnerNode, member)
	case "joint":
		add(pb.ConfChangeRemoveNode, other)
		add(pb.ConfChangeAddNode, member)
		if explicit {
			change.Transition = put(pb.ConfChangeTransitionJointExplicit)
		}
	}
	return change
}

func (n *node) answerReads() {
	m := &n.machine
	unanswered := m.reads[:0]
	for _, r := range m.reads {
		if r.index > m.index {
			unanswered = append(unanswered, r)
		} else {
			n.event("answer").numbers(r.number).list(m.writes).end()
		}
	}
	m.reads = unanswered
}

func (n *node) reportApplied() {
	n.event("applied").numbers(n.machine.index).list(n.machine.writes).end()
}

func (n *node) reportMembers(members confState) {
	n.event("members").list(members.Voters).list(members.VotersOutgoing).list(members.Learners).end()
}

func writeIn(e entry) uint64 {
	if get(e.Type) != pb.EntryNormal || len(e.Data) == 0 {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(e.Data))
}

func encode(numbers ...uint64) (data []byte) {
	for _, number := range numbers {
		data = binary.BigEndian.AppendUint32(data, uint32(number))
	}
	return data
}

func decode(data []byte) (numbers []uint64) {
	for ; len(data) > 0; data = data[4:] {
		numbers = append(numbers, uint64(binary.BigEndian.Uint32(data)))
	}
	return numbers
}
