package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// pattern is the broker's side of a read of many topics, each with one partition.
type pattern struct {
	*rig
	out *plan.Stream
}

func readPattern(t *testing.T, read spec.Read) pattern {
	r := newRig(t)
	read.Topics, read.IdleTimeout = &wire.TopicSet{Pattern: ".*"}, time.Hour
	p := pattern{r, r.add("read", &plan.Source{Read: read}, plan.Encoding{Coder: text})}
	r.start()
	return p
}

func found(name string, id byte, extent engine.Extent) engine.TopicProbe {
	return engine.TopicProbe{Name: name, ID: [16]byte{id}, Partitions: []engine.Extent{extent}}
}

// probe returns the offsets at which topics are opened, by name.
func (p pattern) probe(topics ...engine.TopicProbe) (offsets []int64, err error) {
	p.t.Helper()
	p.now += 5000
	if wanted, _ := p.slot.Sources()[0].StartProbe(p.now); !wanted {
		p.t.Fatal("the source wants no probe")
	}
	open, err := p.slot.Sources()[0].Probed(topics, p.now)
	for _, at := range open {
		offsets = append(offsets, at.Offset)
	}
	if err == nil {
		p.settle()
	}
	return offsets, err
}

func (p pattern) wantOpened(offsets []int64, topics ...engine.TopicProbe) {
	p.t.Helper()
	if got, err := p.probe(topics...); err != nil || !slices.Equal(got, offsets) {
		p.t.Fatalf("it opens topics at %v, want %v: %v", got, offsets, err)
	}
}

func (p pattern) consume(topic string, offset int64, at window.Time) {
	p.t.Helper()
	must(p.t, p.slot.Sources()[0].Consume(&spec.Record{Topic: topic, Offset: offset, Timestamp: int64(at)}, p.now))
	p.settle()
}

func TestOnlyTheTopicsOfTheFirstStartBeginWhereTheReadSays(t *testing.T) {
	for name, first := range map[string][]engine.TopicProbe{"some": {found("a", 1, engine.Extent{End: 9})}, "none": nil} {
		t.Run(name, func(t *testing.T) {
			p := readPattern(t, spec.Read{Start: spec.Latest})
			p.wantOpened([]int64{9}[:len(first)], first...)
			p.start()
			p.wantOpened(append([]int64{9}[:len(first)], 2), append(first, found("b", 2, engine.Extent{Start: 2, End: 7}))...)
		})
	}
}

func TestAMissingTopicHoldsNoWatermarkAndKeepsItsPosition(t *testing.T) {
	p := readPattern(t, spec.Read{})
	a, b := found("a", 1, engine.Extent{End: 9}), found("b", 2, engine.Extent{End: 9})
	p.wantOpened([]int64{0, 0}, a, b)
	p.consume("a", 0, 900)
	p.consume("b", 4, 100)
	p.wantWatermark(p.out, 100)

	if _, err := p.probe(a); !errors.Is(err, engine.ErrTopicLost) || !strings.Contains(err.Error(), "topic b") {
		t.Fatalf("without a topic that is being read: %v", err)
	}
	p.start()
	p.wantOpened([]int64{1}, a)
	p.wantWatermark(p.out, 900)
	p.consume("a", 1, 950)

	p.start()
	p.wantOpened([]int64{2}, a)
	p.wantOpened([]int64{5}, a, b)
	p.wantWatermark(p.out, 950)
}

func TestATopicThatIsCreatedAgainIsReadFromItsBeginning(t *testing.T) {
	p := readPattern(t, spec.Read{})
	p.wantOpened([]int64{0}, found("a", 1, engine.Extent{End: 9}))
	p.consume("a", 4, 100)
	again := found("a", 2, engine.Extent{End: 9})
	if _, err := p.probe(again); !errors.Is(err, engine.ErrTopicLost) {
		t.Fatalf("with another topic in the place of one that is being read: %v", err)
	}
	p.start()
	p.wantOpened([]int64{0}, again)
	p.consume("a", 1, 200)
	p.start()
	p.wantOpened([]int64{2}, again)
}

func TestABoundedReadEndsWithoutAMissingTopicOnlyIfItMaySkip(t *testing.T) {
	for _, skips := range []bool{false, true} {
		p := readPattern(t, spec.Read{Bounded: true, SkipDeleted: skips})
		p.wantOpened([]int64{0}, found("a", 1, engine.Extent{End: 9}))
		p.start()
		if _, err := p.probe(found("later", 2, engine.Extent{End: 9})); skips {
			must(t, err)
			p.wantWatermark(p.out, window.MaxTime)
		} else if err == nil || !strings.Contains(err.Error(), "topic a was deleted") {
			t.Errorf("the error is %v", err)
		}
	}
}
