package main

import (
	"math"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

type hardState struct{ Term, Vote, Commit uint64 }

// A disk begins with every node as a voter, so that the log starts at index 1 with no changes.
type disk struct {
	*raft.MemoryStorage
	members      confState // those of its snapshot
	hard, synced hardState
}

func newDisk(nodes int) *disk {
	voters := []uint64{}
	for id := 1; id <= nodes; id++ {
		voters = append(voters, uint64(id))
	}
	members := put(pb.ConfState{Voters: voters, AutoLeave: put(false)})
	return &disk{MemoryStorage: raft.NewMemoryStorage(), members: members}
}

func (d *disk) InitialState() (savedState, confState, error) {
	hard := put(pb.HardState{Term: put(d.hard.Term), Vote: put(d.hard.Vote), Commit: put(d.hard.Commit)})
	return hard, d.members, nil
}

func (d *disk) write(s snapshot, entries []entry, hard hardState, sync bool) {
	if !raft.IsEmptySnap(s) {
		if d.ApplySnapshot(s) != nil {
			panic(badReady("a snapshot that is no newer than the stored one"))
		}
		d.members, sync = s.Metadata.ConfState, true
	}
	must(d.Append(entries))
	if hard.Term != 0 {
		d.hard = hard
	}
	if sync {
		d.synced = d.hard
	}
}

func (d *disk) crash(losesUnsynced bool) {
	if losesUnsynced {
		d.hard = d.synced
	}
	// A snapshot holds only what is committed, though the index that says so may not be stored yet.
	if index := d.snapshotIndex(); d.hard.Commit < index {
		d.hard.Commit = index
	}
	d.synced = d.hard
}

func (d *disk) snapshot() snapshot {
	s, err := d.Snapshot()
	must(err)
	return s
}

func (d *disk) snapshotIndex() uint64 {
	if s := d.snapshot(); !raft.IsEmptySnap(s) {
		return get(s.Metadata.Index)
	}
	return 0
}

func (d *disk) offset() uint64 {
	first, _ := d.FirstIndex()
	return first - 1
}

func (d *disk) entries() []entry {
	last, _ := d.LastIndex()
	if last == d.offset() {
		return nil
	}
	entries, err := d.Entries(d.offset()+1, last+1, math.MaxUint64)
	must(err)
	return entries
}

// compact takes a snapshot of the state machine, and keeps so many of the entries before it.
func (n *node) compact(keep uint64) {
	n.takeSnapshot()
	if index := n.machine.index; index > n.offset+keep {
		must(n.disk.Compact(index - keep))
		n.offset, n.log = index-keep, n.log[index-keep-n.offset:]
		n.report(true)
	}
}

func (n *node) takeSnapshot() {
	if m := &n.machine; m.index > n.disk.snapshotIndex() {
		_, err := n.disk.CreateSnapshot(m.index, pointer(m.members), encode(m.writes...))
		must(err)
		n.disk.members = m.members
	}
}

// reportDisk tells how much of raft's memory a stalled disk holds.
func (n *node) reportDisk() {
	if !n.backlog.stalled {
		return
	}
	stored := n.offset + uint64(len(n.log))
	for ; stored > n.offset; stored-- {
		if term, err := n.disk.Term(stored); err == nil && term == n.log[stored-n.offset-1][0] {
			break
		}
	}
	if stored == n.offset && n.disk.offset() < stored {
		stored = n.disk.offset()
	}
	n.event("disk").list([]uint64{n.disk.hard.Term, n.disk.hard.Vote, stored}).end()
}
