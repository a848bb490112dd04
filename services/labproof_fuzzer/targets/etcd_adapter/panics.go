package main

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	"go.etcd.io/raft/v3"
)

var libraryPath = reflect.TypeOf(raft.Config{}).PkgPath()

// A badReady is a Ready that cannot be stored: the adapter notices it, and the library is at fault.
type badReady string

// blame gives the event for a panic: "error" if the adapter's own code raised it, or else "panic".
// A frame of any other package, such as reflect, is blamed on its caller.
// It must be called while the panicking stack is still there.
func blame(failure interface{}) (kind, text string) {
	if problem, ok := failure.(badReady); ok {
		return "panic", "a Ready holds " + string(problem)
	}
	callers := make([]uintptr, 40)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	text = fmt.Sprint(failure)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name := frame.Function
		own := strings.HasPrefix(name, "main.")
		if strings.HasPrefix(name, "runtime.") || strings.Contains(name, "quiet") {
			continue
		} else if own && kind == "panic" {
			break
		} else if kind == "" && own {
			kind = "error"
		} else if kind == "" && strings.HasPrefix(name, libraryPath) {
			kind = "panic"
		}
		name = name[strings.LastIndex(name, ".")+1:]
		text += fmt.Sprintf("\n  %s:%d in %s", path.Base(frame.File), frame.Line, name)
	}
	return kind, text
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
