package main

import (
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

type packet struct {
	id      uint64
	message message
}

// A cluster is the nodes and links of one episode. Both are indexed by node id, from 1.
type cluster struct {
	episode
	out          *events
	nodes        []*node
	links        [][][]packet
	op           int
	acting       uint64
	sent, writes uint64
	inFlight     int
}

func run(e episode, out *events) {
	c := &cluster{episode: e, out: out}
	defer func() {
		if failure := recover(); failure != nil {
			kind, text := blame(failure)
			out.begin(kind, c.op, c.acting).text(text).end()
		}
	}()
	for id := 0; id <= e.Nodes; id++ {
		c.nodes = append(c.nodes, newNode(c, uint64(id)))
		c.links = append(c.links, make([][]packet, e.Nodes+1))
	}
	for _, n := range c.nodes[1:] {
		c.act("restart", n, 0, 0)
	}
	for _, next := range e.Ops {
		c.op++
		switch a, b, count := next.args[0], next.args[1], next.args[2]; next.kind {
		case "deliver", "drop", "duplicate", "reorder":
			c.move(next.kind, &c.links[a][b], c.nodes[b], count)
		case "request":
			c.writes++
			fallthrough
		default:
			c.act(next.kind, c.addressee(a), b, count)
		}
	}
}

func (c *cluster) move(kind string, link *[]packet, to *node, count int) {
	if count > len(*link) {
		count = len(*link)
	}
	oldest := (*link)[:count]
	switch kind {
	case "duplicate":
		*link = append(*link, oldest...)
		c.inFlight += count
	case "reorder":
		*link = append((*link)[count:], oldest...)
	case "drop":
		*link = (*link)[count:]
		for _, p := range oldest {
			c.takeOff("lose", p, to)
			c.reportSnapshot(p.message, raft.SnapshotFailure)
		}
	case "deliver":
		if to.raft != nil {
			*link = (*link)[count:]
			c.deliver(oldest, to)
		}
	}
}

func (c *cluster) deliver(packets []packet, to *node) {
	for _, p := range packets {
		c.acting = to.id
		c.takeOff("receive", p, to)
		to.receive(p.message)
		c.reportSnapshot(p.message, raft.SnapshotFinish)
	}
}

// reportSnapshot is a duty of the transport: until then the leader sends that follower no entries.
func (c *cluster) reportSnapshot(m message, status raft.SnapshotStatus) {
	if from := c.nodes[get(m.From)]; get(m.Type) == pb.MsgSnap && from.raft != nil {
		c.acting = from.id
		from.raft.ReportSnapshot(get(m.To), status)
		from.settle()
	}
}

func (c *cluster) takeOff(fate string, p packet, to *node) {
	c.inFlight--
	if c.Narrate {
		c.out.begin(fate, c.op, to.id).numbers(p.id).end()
	}
}

func (c *cluster) act(kind string, n *node, value, other int) {
	c.acting = n.id
	switch {
	case kind == "boolean":
		n.boolean = value != 0
	case kind == "integer":
		n.integer = value
	case n.raft == nil:
		if kind == "restart" {
			n.start()
		}
	default:
		n.act(kind, value, other)
	}
}

// addressee takes node 0 for the live leader of the highest term. With none, node 0 is always down.
func (c *cluster) addressee(id int) *node {
	found := c.nodes[id]
	if id == 0 {
		for _, n := range c.nodes {
			if n.raft != nil && n.role == raft.StateLeader && n.hard.Term > found.hard.Term {
				found = n
			}
		}
	}
	return found
}

func (c *cluster) send(m message) {
	c.sent++
	c.inFlight++
	from, to := get(m.From), get(m.To)
	c.links[from][to] = append(c.links[from][to], packet{c.sent, m})
	if c.Narrate {
		c.out.begin("send", c.op, from).numbers(to, c.sent).text(describe(m)).end()
	}
}

func describe(m message) string {
	kind, index, logTerm := get(m.Type), get(m.Index), get(m.LogTerm)
	text := fmt.Sprintf("%s term=%d", kind, get(m.Term))
	switch kind {
	case pb.MsgProp:
		if write := writeIn(m.Entries[0]); write != 0 {
			return fmt.Sprintf("%s w%d", kind, write)
		}
		return fmt.Sprintf("%s a change of members", kind)
	case pb.MsgReadIndex:
		return fmt.Sprintf("%s read=%d", kind, decode(m.Entries[0].Data)[0])
	case pb.MsgReadIndexResp:
		text += fmt.Sprintf(" read=%d index=%d", decode(m.Entries[0].Data)[0], index)
	case pb.MsgVote, pb.MsgPreVote:
		text += fmt.Sprintf(" index=%d logTerm=%d", index, logTerm)
	case pb.MsgApp:
		indexes := []uint64{}
		for _, e := range m.Entries {
			indexes = append(indexes, get(e.Index))
		}
		text += fmt.Sprintf(" index=%d logTerm=%d commit=%d entries=%v",
			index, logTerm, get(m.Commit), indexes)
	case pb.MsgAppResp:
		text += fmt.Sprintf(" index=%d", index)
	case pb.MsgHeartbeat:
		text += fmt.Sprintf(" commit=%d", get(m.Commit))
	case pb.MsgSnap:
		text += fmt.Sprintf(" index=%d", get(m.Snapshot.Metadata.Index))
	}
	if len(m.Context) > 0 && (kind == pb.MsgHeartbeat || kind == pb.MsgHeartbeatResp) {
		text += fmt.Sprintf(" context=%x", m.Context)
	}
	if get(m.Reject) {
		text += " reject"
	}
	return text
}
