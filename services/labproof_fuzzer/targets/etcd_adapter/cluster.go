package main

import (
	"fmt"

	"go.etcd.io/etcd/raft"
	pb "go.etcd.io/etcd/raft/raftpb"
)

type packet struct {
	id      uint64
	message *pb.Message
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
			out.begin("panic", c.op, c.acting).text(fmt.Sprint(failure))
		}
	}()
	for id := 0; id <= e.Nodes; id++ {
		c.nodes = append(c.nodes, newNode(c, uint64(id)))
		c.links = append(c.links, make([][]packet, e.Nodes+1))
	}
	for _, n := range c.nodes[1:] {
		c.act("restart", n, 0)
	}
	for _, next := range e.Ops {
		c.op++
		switch a, b, count := next.args[0], next.args[1], next.args[2]; next.kind {
		case "deliver", "drop", "duplicate", "reorder":
			c.move(next.kind, &c.links[a][b], c.nodes[b], count)
		case "request":
			c.writes++
			c.act(next.kind, c.addressee(a), 0)
		default:
			c.act(next.kind, c.nodes[a], b)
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
		}
	case "deliver":
		if to.raft != nil {
			*link = (*link)[count:]
			c.deliver(oldest, to)
		}
	}
}

func (c *cluster) deliver(packets []packet, to *node) {
	c.acting = to.id
	for _, p := range packets {
		c.takeOff("receive", p, to)
		to.receive(*p.message)
	}
}

func (c *cluster) takeOff(fate string, p packet, to *node) {
	c.inFlight--
	if c.Narrate {
		c.out.begin(fate, c.op, to.id).numbers(p.id)
	}
}

func (c *cluster) act(kind string, n *node, value int) {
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
	case kind == "crash":
		n.crash()
	case kind == "request":
		n.propose(c.writes)
	case kind == "tick":
		for i := 0; i < value; i++ {
			n.tick()
		}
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

func (c *cluster) send(m *pb.Message) {
	c.sent++
	c.inFlight++
	c.links[m.From][m.To] = append(c.links[m.From][m.To], packet{c.sent, m})
	if c.Narrate {
		c.out.begin("send", c.op, m.From).numbers(m.To, c.sent).text(describe(m))
	}
}

func describe(m *pb.Message) string {
	text := fmt.Sprintf("%s term=%d", m.Type, m.Term)
	switch m.Type {
	case pb.MsgProp:
		return fmt.Sprintf("%s w%d", m.Type, writeIn(&m.Entries[0]))
	case pb.MsgVote, pb.MsgPreVote:
		text += fmt.Sprintf(" index=%d logTerm=%d", m.Index, m.LogTerm)
	case pb.MsgApp:
		indexes := []uint64{}
		for _, entry := range m.Entries {
			indexes = append(indexes, entry.Index)
		}
		text += fmt.Sprintf(" index=%d logTerm=%d commit=%d entries=%v",
			m.Index, m.LogTerm, m.Commit, indexes)
	case pb.MsgAppResp:
		text += fmt.Sprintf(" index=%d", m.Index)
	case pb.MsgHeartbeat:
		text += fmt.Sprintf(" commit=%d", m.Commit)
	}
	if m.Reject {
		text += " reject"
	}
	return text
}
