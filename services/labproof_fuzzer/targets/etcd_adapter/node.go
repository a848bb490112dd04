package main

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"go.etcd.io/etcd/raft"
	pb "go.etcd.io/etcd/raft/raftpb"
)

const electionTicks = 10

var roles = map[raft.StateType]string{
	raft.StateFollower:     `"follower"`,
	raft.StatePreCandidate: `"pre-candidate"`,
	raft.StateCandidate:    `"candidate"`,
	raft.StateLeader:       `"leader"`,
}

// A disk gives a fixed membership, so that the log starts at index 1 with no configuration entries.
type disk struct {
	*raft.MemoryStorage
	nodes int
}

func (d disk) InitialState() (pb.HardState, pb.ConfState, error) {
	hard, members, err := d.MemoryStorage.InitialState()
	for id := 1; id <= d.nodes; id++ {
		members.Voters = append(members.Voters, uint64(id))
	}
	return hard, members, err
}

// A node's integer sets its election timeout. Its boolean makes a crash lose the commit index that
// was written since the last sync, as Ready.MustSync allows.
type node struct {
	cluster      *cluster
	id           uint64
	boolean      bool
	integer      int
	disk         disk
	hard, synced pb.HardState

	raft    *raft.RawNode // nil while the node is down
	role    raft.StateType
	timeout *int
	waiting map[uint64]bool // the writes whose clients wait for this node's answer
}

func newNode(c *cluster, id uint64) *node {
	return &node{cluster: c, id: id, disk: disk{raft.NewMemoryStorage(), c.Nodes}}
}

func (n *node) start() {
	options := n.cluster.Config
	started, err := raft.NewRawNode(&raft.Config{
		ID:              n.id,
		ElectionTick:    electionTicks,
		HeartbeatTick:   1,
		Storage:         n.disk,
		PreVote:         options.PreVote,
		CheckQuorum:     options.CheckQuorum,
		MaxSizePerMsg:   options.MaxSizePerMsg,
		MaxInflightMsgs: options.MaxInflightMsgs,
		Logger:          quiet{},
	})
	must(err)
	// raft draws this field from a global generator, and offers no other way to set it.
	field := reflect.ValueOf(started).Elem().FieldByName("raft").Elem().
		FieldByName("randomizedElectionTimeout")
	n.timeout = (*int)(unsafe.Pointer(field.UnsafeAddr()))
	status := started.BasicStatus()
	n.raft, n.role, n.hard, n.waiting = started, status.RaftState, status.HardState, map[uint64]bool{}
	n.report(false)
	n.settle()
}

func (n *node) crash() {
	n.raft = nil
	n.report(false)
	if n.boolean {
		must(n.disk.SetHardState(n.synced))
	}
}

func (n *node) tick() {
	*n.timeout = electionTicks + electionTicks*n.integer/100
	n.raft.Tick()
	n.settle()
}

func (n *node) receive(m pb.Message) {
	if m.Type == pb.MsgProp {
		// The leader stamps the entries in place, and a duplicate of the message shares them.
		m.Entries = append([]pb.Entry(nil), m.Entries...)
	}
	_ = n.raft.Step(m) // It fails only for a proposal that is dropped, which Raft allows.
	n.settle()
}

func (n *node) propose(write uint64) {
	data := make([]byte, 4)
	binary.BigEndian.PutUint32(data, uint32(write))
	n.waiting[write] = n.raft.Propose(data) == nil
	n.settle()
}

// settle is the loop that raft asks of its users: persist, send, apply, advance.
func (n *node) settle() {
	for n.raft.HasReady() {
		ready := n.raft.Ready()
		changed := n.persist(&ready)
		for i := range ready.Messages {
			n.cluster.send(&ready.Messages[i])
		}
		if ready.SoftState != nil && ready.RaftState != n.role {
			n.role, changed = ready.RaftState, true
		}
		if changed {
			n.report(len(ready.Entries) > 0)
		}
		for i := range ready.CommittedEntries {
			if write := writeIn(&ready.CommittedEntries[i]); n.waiting[write] {
				delete(n.waiting, write)
				n.cluster.out.begin("ack", n.cluster.op, n.id).numbers(write)
			}
		}
		n.raft.Advance(ready)
	}
}

func (n *node) persist(ready *raft.Ready) (changed bool) {
	must(n.disk.Append(ready.Entries))
	if !raft.IsEmptyHardState(ready.HardState) {
		n.hard, changed = ready.HardState, true
		must(n.disk.SetHardState(n.hard))
	}
	if ready.MustSync {
		n.synced = n.hard
	}
	return changed || len(ready.Entries) > 0
}

func (n *node) report(withLog bool) {
	role, log := `"down"`, "null"
	if n.raft != nil {
		role = roles[n.role]
	}
	if withLog {
		log = n.log()
	}
	n.cluster.out.begin("state", n.cluster.op, n.id).raw(role).
		numbers(n.hard.Term, n.hard.Vote, n.hard.Commit).raw(log).numbers(uint64(n.cluster.inFlight))
}

func (n *node) log() string {
	last, _ := n.disk.LastIndex()
	entries, err := n.disk.Entries(1, last+1, 1<<62)
	must(err)
	json := make([]byte, 0, 256)
	for i := range entries {
		json = strconv.AppendUint(append(json, ",["...), entries[i].Term, 10)
		json = append(strconv.AppendUint(append(json, ','), writeIn(&entries[i]), 10), ']')
	}
	return "[" + string(json[1:]) + "]"
}

func writeIn(entry *pb.Entry) uint64 {
	if len(entry.Data) == 0 {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(entry.Data))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// quiet is a raft.Logger that keeps only the panics.
type quiet struct{}

func (quiet) Debug(...interface{})                   {}
func (quiet) Debugf(string, ...interface{})          {}
func (quiet) Info(...interface{})                    {}
func (quiet) Infof(string, ...interface{})           {}
func (quiet) Warning(...interface{})                 {}
func (quiet) Warningf(string, ...interface{})        {}
func (quiet) Error(...interface{})                   {}
func (quiet) Errorf(string, ...interface{})          {}
func (quiet) Fatal(v ...interface{})                 { panic(fmt.Sprint(v...)) }
func (quiet) Fatalf(format string, v ...interface{}) { panic(fmt.Sprintf(format, v...)) }
func (quiet) Panic(v ...interface{})                 { panic(fmt.Sprint(v...)) }
func (quiet) Panicf(format string, v ...interface{}) { panic(fmt.Sprintf(format, v...)) }
