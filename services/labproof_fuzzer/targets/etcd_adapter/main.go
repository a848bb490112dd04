// The fuzz target for etcd raft: one episode a line on standard input, its events a line on
// standard output.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"

	"go.etcd.io/etcd/version"
)

const description = `{"protocol": 1, "library": "etcd raft %s", "election_ticks": %d, ` +
	`"faults": ["drop", "duplicate", "reorder", "crash"], "options": {` +
	`"PreVote": [false, true], "CheckQuorum": [false, true], ` +
	`"MaxSizePerMsg": [1048576, 0], "MaxInflightMsgs": [256, 1]}}` + "\n"

type config struct {
	PreVote, CheckQuorum bool
	MaxSizePerMsg        uint64
	MaxInflightMsgs      int
}

type episode struct {
	Nodes   int
	Config  config
	Ops     script
	Narrate bool
}

type op struct {
	kind string
	args [3]int
}

type script []op

// UnmarshalJSON reads [["tick", 1, 3], ...], which by reflection would cost more than running it.
func (s *script) UnmarshalJSON(data []byte) error {
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return nil
		}
		data = data[start+1:]
		quote, end := bytes.IndexByte(data, '"'), bytes.IndexByte(data, ']')
		next, argument := op{kind: string(data[:quote])}, -1
		for _, c := range data[quote:end] {
			if c == ',' {
				argument++
			} else if c >= '0' && c <= '9' {
				next.args[argument] = next.args[argument]*10 + int(c-'0')
			}
		}
		*s = append(*s, next)
		data = data[end:]
	}
}

// events is the JSON list that answers an episode.
type events struct{ json []byte }

func (e *events) begin(kind string, op int, node uint64) *events {
	if len(e.json) > 0 {
		e.json = append(e.json, "],"...)
	}
	e.json = append(append(append(e.json, `["`...), kind...), '"')
	return e.numbers(uint64(op), node)
}

func (e *events) numbers(values ...uint64) *events {
	for _, value := range values {
		e.json = strconv.AppendUint(append(e.json, ','), value, 10)
	}
	return e
}

func (e *events) raw(encoded string) *events {
	e.json = append(append(e.json, ','), encoded...)
	return e
}

func (e *events) text(value string) {
	encoded, _ := json.Marshal(value)
	e.raw(string(encoded))
}

func main() {
	// A campaign runs one adapter a core, each making nothing but short-lived garbage.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	fmt.Printf(description, version.Version, electionTicks)
	input := bufio.NewReader(os.Stdin)
	var out events
	for {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		var next episode
		if err := json.Unmarshal(line, &next); err != nil {
			log.Fatal(err)
		}
		out.json = out.json[:0]
		run(next, &out)
		fmt.Printf("[%s]]\n", out.json)
	}
}
