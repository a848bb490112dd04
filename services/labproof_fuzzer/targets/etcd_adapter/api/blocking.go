package main

// Before release 3.6, a node can only wait for its disk.

import "go.etcd.io/raft/v3"

const furtherFeatures, furtherOptions = "", ""

type backlog struct{ stalled bool }

func configure(*raft.Config, config) {}
func (*node) dispatch([]message)     {}
func (*node) pace(string, int)       {}
func (*node) finishApplying()        {}
