package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/window"
)

// BacklogsKey returns the key of a slot's Backlogs.
func BacklogsKey() []byte { return []byte{byte(SpaceBacklogs)} }

// Backlogs is the input that a slot's stages have been given and have not yet processed.
// A slot has this entry only while there is any, and its manifest then has BacklogVersion.
type Backlogs struct {
	Stages []Backlog
	// Garbage has the runs that were discarded, and stay until no backlog pins them.
	Garbage []Run
}

// Backlog is one stage's queue. Its elements are in the chunks of one run, each after its length.
type Backlog struct {
	// Step is the stage's first step, Stream is its input, and Encoding says what the elements' bytes mean.
	Step, Stream, Encoding string
	// Sole is set if nothing else reads the stream.
	Sole bool
	// Watermark is where the stage's stands until the backlog is gone.
	Watermark window.Time

	Run Run
	// First is the first chunk that is left, of which Skip bytes are done.
	First, Skip uint64
	// Pins has the ids of the runs that hold the values of large groups among the elements.
	Pins []uint64

	// Aside has the elements that the step has set aside, the oldest first. If there are any, the queue may be empty.
	Aside []Aside
	// PausedAfter is the step's threshold while it is paused for an outage, and otherwise 0.
	PausedAfter uint64
}

// Aside is an element that has failed with a transient error, and will be tried again.
type Aside struct {
	// Run is the id of a run whose one chunk is the element.
	Run      uint64
	Attempts int64
	// Hold is the time that the stage's watermark must not pass meanwhile.
	Hold window.Time
	// Overtaken is set once a later element has succeeded.
	Overtaken bool
	// Waited is how much of the time until its last attempt is used up.
	Waited window.Time
}

// Append appends the value.
func (b Backlogs) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(b.Stages)))
	for _, s := range b.Stages {
		dst = AppendBool(AppendBytes(AppendBytes(AppendBytes(dst, s.Step), s.Stream), s.Encoding), s.Sole)
		dst = appendVarintTime(dst, s.Watermark)
		for _, n := range [...]uint64{s.Run.ID, s.Run.Chunks, s.First, s.Skip, uint64(len(s.Pins))} {
			dst = binary.AppendUvarint(dst, n)
		}
		for _, id := range s.Pins {
			dst = binary.AppendUvarint(dst, id)
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, s.PausedAfter), uint64(len(s.Aside)))
		for _, e := range s.Aside {
			dst = binary.AppendVarint(binary.AppendUvarint(dst, e.Run), e.Attempts)
			dst = appendVarintTime(AppendBool(appendVarintTime(dst, e.Hold), e.Overtaken), e.Waited)
		}
	}
	return appendRuns(dst, b.Garbage)
}

// ParseBacklogs reads Backlogs.
func ParseBacklogs(value []byte) (b Backlogs, err error) {
	r := NewReader(value)
	for range r.Count() {
		s := Backlog{
			Step: string(r.Bytes()), Stream: string(r.Bytes()), Encoding: string(r.Bytes()), Sole: r.Bool(),
			Watermark: r.varintTime(), Run: Run{r.Uvarint(), r.Uvarint()}, First: r.Uvarint(), Skip: r.Uvarint(),
		}
		for range r.Count() {
			s.Pins = append(s.Pins, r.Uvarint())
		}
		s.PausedAfter = r.Uvarint()
		for range r.Count() {
			s.Aside = append(s.Aside, Aside{Run: r.Uvarint(), Attempts: r.Varint(), Hold: r.varintTime(), Overtaken: r.Bool(), Waited: r.varintTime()})
		}
		if s.First > s.Run.Chunks || len(s.Aside) == 0 && (s.First == s.Run.Chunks || s.PausedAfter > 0) {
			r.fail()
		}
		b.Stages = append(b.Stages, s)
	}
	b.Garbage = r.runs()
	return b, r.damage("backlog")
}
