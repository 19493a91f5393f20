//go:build linux

package main

import (
	"crypto/rand"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	beam.RegisterType(reflect.TypeFor[standStill]())
	beam.RegisterFunction(pad)
}

func pad(_ string, n int64) (int64, []byte) {
	padding := make([]byte, 1000)
	_, _ = rand.Read(padding) // It never fails.
	return n, padding
}

var stalled atomic.Bool

// standStill undoes pad. The first slot to reach it sleeps there.
type standStill struct{ For time.Duration }

func (f *standStill) ProcessElement(n int64, _ []byte) (string, int64) {
	if !stalled.Swap(true) {
		time.Sleep(f.For)
	}
	return "key", n
}
