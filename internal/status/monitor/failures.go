package monitor

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/wire"
)

const (
	recentFailures = 5
	longestText    = 4 << 10
	// mostHeaders is how many of a record's headers are shown, and longestHeader the size of each name and value.
	mostHeaders, longestHeader = 20, 256
)

// Failures has the last few of each transform, oldest first.
type Failures map[string][]wire.Failure

// Saw keeps a failure of the open epoch.
func (s *SlotWatch) Saw(f witness.Failure) {
	shown := show(f)
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	if s.failures == nil {
		s.failures = Failures{}
	}
	kept := s.failures[f.Transform]
	s.failures[f.Transform] = append(kept[max(len(kept)-recentFailures+1, 0):], shown)
}

// Cut returns the failures of the epoch that ends, for Committed.
func (s *SlotWatch) Cut() (failures Failures) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	failures, s.failures = s.failures, nil
	return failures
}

// recent is the last few failures of a step. Each list has the newest first.
type recent struct {
	own []wire.Failure
	// unsent is set if the other processes have yet to hear of own.
	unsent bool
	heard  []heardFailure
}

type heardFailure struct {
	wire.Failure
	from string
}

func (r *recent) add(oldestFirst []wire.Failure) {
	all := slices.Clone(oldestFirst)
	slices.Reverse(all)
	all = append(all, r.own...)
	r.own, r.unsent = all[:min(len(all), recentFailures)], true
}

// hear replaces what another process has said before.
func (r *recent) hear(from string, failures []wire.Failure) {
	r.heard = slices.DeleteFunc(r.heard, func(f heardFailure) bool { return f.from == from })
	for _, f := range failures {
		r.heard = append(r.heard, heardFailure{f, from})
	}
	slices.SortStableFunc(r.heard, func(a, b heardFailure) int { return cmp.Compare(b.At, a.At) })
	r.heard = r.heard[:min(len(r.heard), recentFailures)]
}

func (r *recent) all() []wire.Failure {
	all := slices.Clone(r.own)
	for _, f := range r.heard {
		all = append(all, f.Failure)
	}
	slices.SortStableFunc(all, func(a, b wire.Failure) int { return cmp.Compare(b.At, a.At) })
	return all[:min(len(all), recentFailures)]
}

func show(f witness.Failure) wire.Failure {
	shown := wire.Failure{At: f.At.UnixMilli(), Type: cutText(f.Type), Message: cutText(f.Message), Stack: cutText(f.Stack)}
	if f.HasOrigin {
		shown.Origin = new(cutText(f.Origin))
	}
	if f.Element != nil && reflect.TypeOf(f.Element) == spec.Element.Type {
		var r spec.Record
		spec.Element.Get(f.Element, &r)
		shown.Record = showRecord(&r)
	} else {
		shown.Input = cutText(f.Input)
	}
	return shown
}

func showRecord(r *spec.Record) *wire.ShownRecord {
	shown := &wire.ShownRecord{Topic: cutText(r.Topic), Partition: r.Partition, Offset: r.Offset, Key: showPart(r.Key, longestText), Value: showPart(r.Value, longestText)}
	for _, h := range r.Headers[:min(len(r.Headers), mostHeaders)] {
		part := showPart(h.Value, longestHeader)
		part.Name = cutMiddle(h.Key, longestHeader)
		shown.Headers = append(shown.Headers, part)
	}
	if more := len(r.Headers) - mostHeaders; more > 0 {
		shown.Headers = append(shown.Headers, wire.ShownPart{Name: "…", Text: new(fmt.Sprintf("%d more headers", more))})
	}
	return shown
}

func showPart(data []byte, limit int) wire.ShownPart {
	switch {
	case data == nil:
		return wire.ShownPart{}
	case utf8.Valid(data):
		return wire.ShownPart{Text: new(cutMiddle(string(data), limit))}
	case len(data) > limit/2:
		return wire.ShownPart{Text: new(hex.EncodeToString(data[:limit/4]) + cutMark + hex.EncodeToString(data[len(data)-limit/4:])), Binary: true}
	}
	return wire.ShownPart{Text: new(hex.EncodeToString(data)), Binary: true}
}

const cutMark = " […] "

func cutText(text string) string { return cutMiddle(text, longestText) }

// cutMiddle keeps both ends, since a wrapped error has its reason at the end.
func cutMiddle(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text) // It may be a piece of a whole fetch.
	}
	return strings.ToValidUTF8(text[:limit/2], "") + cutMark + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}
