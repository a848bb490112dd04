package main

import (
	"reflect"
	"unsafe"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const electionTicks = 10

var roles = map[raft.StateType]string{
	raft.StateFollower:     `"follower"`,
	raft.StatePreCandidate: `"pre-candidate"`,
	raft.StateCandidate:    `"candidate"`,
	raft.StateLeader:       `"leader"`,
}

// A node's integer sets its election timeout. Its boolean makes a crash lose the commit index that
// was written since the last sync, as Ready.MustSync allows, and makes a joint change explicit.
type node struct {
	cluster *cluster
	id      uint64
	boolean bool
	integer int
	disk    *disk

	raft    *raft.RawNode // nil while the node is down
	timeout *int
	// What raft has in memory, as its Readys have told.
	role    raft.StateType
	hard    hardState
	offset  uint64
	log     [][2]uint64 // the term and the write of each entry after the offset
	machine machine
	backlog backlog
}

func newNode(c *cluster, id uint64) *node {
	return &node{cluster: c, id: id, disk: newDisk(c.Nodes)}
}

func (n *node) event(kind string) *events {
	return n.cluster.out.begin(kind, n.cluster.op, n.id)
}

func (n *node) start() {
	options := n.cluster.Config
	n.machine, n.backlog = newMachine(n.disk), backlog{}
	config := &raft.Config{
		ID:              n.id,
		ElectionTick:    electionTicks,
		HeartbeatTick:   1,
		Storage:         n.disk,
		Applied:         n.machine.index,
		PreVote:         options.PreVote,
		CheckQuorum:     options.CheckQuorum,
		MaxSizePerMsg:   options.MaxSizePerMsg,
		MaxInflightMsgs: options.MaxInflightMsgs,
		Logger:          quiet{},
	}
	configure(config, options)
	started, err := raft.NewRawNode(config)
	must(err)
	// raft draws this field from a global generator, and offers no other way to set it.
	field := reflect.ValueOf(started).Elem().FieldByName("raft").Elem().
		FieldByName("randomizedElectionTimeout")
	n.timeout = (*int)(unsafe.Pointer(field.UnsafeAddr()))
	status := started.BasicStatus()
	n.raft, n.role = started, status.RaftState
	n.hard = hardStateOf(&raft.Ready{HardState: status.HardState})
	n.offset, n.log = n.disk.offset(), nil
	n.append(n.disk.entries())
	n.reportMembers(n.machine.members)
	n.report(true)
	n.reportApplied()
	n.settle()
}

func (n *node) act(kind string, value, other int) {
	switch kind {
	case "crash":
		n.raft = nil
		n.report(false)
		n.disk.crash(n.boolean)
		return
	case "tick":
		for i := 0; i < value; i++ {
			*n.timeout = electionTicks + electionTicks*n.integer/100
			n.raft.Tick()
			n.settle()
		}
	case "request":
		write := n.cluster.writes
		n.machine.waiting[write] = n.raft.Propose(encode(write)) == nil
	case "read":
		n.raft.ReadIndex(encode(uint64(n.cluster.op)))
	case "transfer":
		n.raft.TransferLeader(uint64(value))
	case "snapshot":
		n.compact(uint64(value))
	case "add", "remove", "learner", "joint", "leave":
		_ = n.raft.ProposeConfChange(confChange(kind, value, other, n.boolean))
	case "stall", "sync", "resume":
		n.pace(kind, value)
	}
	n.settle()
}

func (n *node) receive(m message) {
	if get(m.Type) == pb.MsgSnap {
		// A snapshot sets the members at once, and no older change may be applied on top of that.
		n.finishApplying()
	}
	_ = n.raft.Step(received(m)) // It fails only for a message that Raft may drop.
	n.settle()
}

// settle is the loop that raft asks of its users: persist, send, apply, advance.
func (n *node) settle() {
	for n.raft.HasReady() {
		ready := n.raft.Ready()
		n.observe(&ready)
		for _, state := range ready.ReadStates {
			n.machine.reads = append(n.machine.reads, read{decode(state.RequestCtx)[0], state.Index})
		}
		if n.cluster.Config.AsyncStorageWrites {
			n.dispatch(ready.Messages)
		} else {
			n.persist(ready.Snapshot, ready.Entries, hardStateOf(&ready), ready.MustSync)
			for _, m := range ready.Messages {
				n.cluster.send(m)
			}
			n.apply(ready.CommittedEntries)
			n.raft.Advance(ready)
		}
		n.answerReads()
	}
}

func (n *node) persist(s snapshot, entries []entry, hard hardState, sync bool) {
	n.disk.write(s, entries, hard, sync)
	if !raft.IsEmptySnap(s) {
		n.machine.restore(s)
		n.reportApplied()
	}
}

// observe reports what a Ready says has changed in raft's memory.
func (n *node) observe(ready *raft.Ready) {
	restored := !raft.IsEmptySnap(ready.Snapshot)
	if restored {
		n.offset, n.log = get(ready.Snapshot.Metadata.Index), nil
		n.reportMembers(ready.Snapshot.Metadata.ConfState)
	}
	n.append(ready.Entries)
	logChanged := restored || len(ready.Entries) > 0
	changed := logChanged
	if hard := hardStateOf(ready); hard.Term != 0 {
		n.hard, changed = hard, true
	}
	if ready.SoftState != nil && ready.RaftState != n.role {
		n.role, changed = ready.RaftState, true
	}
	if logChanged {
		n.reportDisk()
	}
	if changed {
		n.report(logChanged)
	}
}

func (n *node) append(entries []entry) {
	for _, e := range entries {
		if get(e.Index) <= n.offset || get(e.Index) > n.offset+uint64(len(n.log))+1 {
			panic(badReady("an entry that does not join the log"))
		}
		n.log = append(n.log[:get(e.Index)-n.offset-1], [2]uint64{get(e.Term), writeIn(e)})
	}
}

func (n *node) report(withLog bool) {
	role := `"down"`
	if n.raft != nil {
		role = roles[n.role]
	}
	out := n.event("state").raw(role).numbers(n.hard.Term, n.hard.Vote, n.hard.Commit)
	if withLog {
		out.raw("[")
		for i, e := range n.log {
			if i > 0 {
				out.json = append(out.json, ',')
			}
			out.json = appendList(out.json, e[0], e[1])
		}
		out.json = append(out.json, ']')
	} else {
		out.raw("null")
	}
	out.numbers(uint64(n.cluster.inFlight), n.offset).end()
}
