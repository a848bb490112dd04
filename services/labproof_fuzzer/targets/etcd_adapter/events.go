package main

import (
	"encoding/json"
	"log"
	"os"
	"strconv"
)

// events is the JSON list that answers an episode.
type events struct {
	json    []byte
	started bool
	// streams writes each event at once, so that a hang or an abort leaves those before it.
	streams bool
}

func (e *events) begin(kind string, op int, node uint64) *events {
	separator := byte('[')
	if e.started {
		separator = ','
	}
	e.started = true
	e.json = append(append(append(e.json, separator, '[', '"'), kind...), '"')
	return e.numbers(uint64(op), node)
}

func (e *events) end() {
	e.json = append(e.json, ']')
	if e.streams {
		e.flush()
	}
}

func (e *events) flush() {
	if _, err := os.Stdout.Write(e.json); err != nil {
		log.Fatal(err)
	}
	e.json = e.json[:0]
}

func (e *events) list(values []uint64) *events {
	e.json = appendList(append(e.json, ','), values...)
	return e
}

func appendList(json []byte, values ...uint64) []byte {
	json = append(json, '[')
	for i, value := range values {
		if i > 0 {
			json = append(json, ',')
		}
		json = strconv.AppendUint(json, value, 10)
	}
	return append(json, ']')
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

func (e *events) text(value string) *events { return e.raw(quote(value)) }

func quote(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
