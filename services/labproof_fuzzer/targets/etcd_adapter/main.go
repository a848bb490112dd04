// The fuzz target for etcd raft: one episode a line on standard input, its events a line on
// standard output. The files in api/ bridge the library's releases; a build takes those that fit.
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
)

// library is set by the linker.
var library string

const description = `{"protocol": 2, "library": %s, "election_ticks": %d, ` +
	`"faults": ["drop", "duplicate", "reorder", "crash"], "features": ["apply", "snapshot", ` +
	`"membership", "learners", "joint", "transfer", "read"` + furtherFeatures + `], "options": {` +
	`"PreVote": [false, true], "CheckQuorum": [false, true], ` +
	`"MaxSizePerMsg": [1048576, 0], "MaxInflightMsgs": [256, 1]` + furtherOptions + "}}\n"

type config struct {
	PreVote, CheckQuorum, AsyncStorageWrites bool
	MaxSizePerMsg, MaxCommittedSizePerReady  uint64
	MaxInflightMsgs                          int
	StepDownOnRemoval                        bool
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

func main() {
	// A campaign runs one adapter a core, each making nothing but short-lived garbage.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	fmt.Printf(description, quote(library), electionTicks)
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
		out.started, out.streams = false, next.Narrate
		run(next, &out)
		out.json = append(out.json, ']', '\n')
		out.flush()
	}
}
