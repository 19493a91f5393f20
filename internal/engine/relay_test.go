package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// relaying makes the rig's slot one of three that relay, with an interval of a second.
func (r *rig) relaying(slot int) *plan.Stream {
	r.cfg.Slot, r.cfg.Slots, r.cfg.RelayInterval, r.cfg.MayRelay = slot, 3, time.Second, func(bool) bool { return true }
	return r.edge("in", window.Strategy{Fn: tens})
}

func (r *rig) markAll(in *plan.Stream, at window.Time) {
	for from := range r.cfg.Slots {
		r.hear(from, func(p *wire.Packer) { p.Mark(in.From.ID, watermark.Mark{Time: at}) })
	}
}

func (r *rig) wantSummaries(want ...window.Time) {
	r.t.Helper()
	for to := 1; to < r.cfg.Slots; to++ {
		var got []window.Time
		for _, f := range r.takeSent(to, wire.FrameSummary) {
			got = append(got, watermark.Combine(f.Summary.Marks).Time)
		}
		if !slices.Equal(got, want) {
			r.t.Fatalf("at %d ms slot %d has got the summaries %d, want %d", r.now, to, got, want)
		}
	}
}

func TestTheHubRelaysOnceInAnIntervalAndTheEndAtOnce(t *testing.T) {
	r := newRig(t)
	in := r.relaying(0)
	r.start()
	r.wantSummaries(window.MinTime)

	r.markAll(in, 10)
	r.markAll(in, 20)
	r.wantSummaries()
	if at := r.slot.WakeAt(); at != 1000 {
		t.Fatalf("the hub wakes at %d ms", at)
	}
	r.now = 1000
	r.settle()
	r.wantSummaries(20)

	r.markAll(in, 30)
	r.markAll(in, window.MaxTime)
	r.wantSummaries(window.MaxTime)
}

func TestAHubWithoutPartitionsIsMovedUpOnceInAnInterval(t *testing.T) {
	r := newRig(t)
	r.cfg.Slots, r.cfg.RelayInterval, r.cfg.MayRelay = 3, time.Second, func(bool) bool { return true }
	k := r.read(spec.Read{})
	in := r.add("shuffle", &plan.Shuffle{Route: plan.Spread}, k.out.Encoding, k.out)
	r.start()
	k.probeAt(0)
	for at := range window.Time(5) {
		r.hear(0, func(p *wire.Packer) { p.Mark(in.From.ID, watermark.Mark{Time: window.MinTime, Idle: true}) })
		for from := 1; from < r.cfg.Slots; from++ {
			r.hear(from, func(p *wire.Packer) { p.Mark(in.From.ID, watermark.Mark{Time: at}) })
		}
	}
	r.wantWatermark(k.out, window.MinTime)
	r.wantWakeAt(1000)
	r.now = 1000
	r.settle()
	r.settle()
	r.wantWatermark(k.out, 4)
}

func TestAHubThatStartsAgainRelaysWhatItHadHeard(t *testing.T) {
	r := newRig(t)
	in := r.relaying(0)
	r.start()
	r.markAll(in, 10)
	r.wantSummaries(window.MinTime)
	r.start()
	r.wantSummaries(10)
}

func TestASummaryStandsForAllSendersAndNamesTheLaggard(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		in := r.relaying(1)
		r.cfg.MayRelay = nil
		r.start()
		r.markAll(in, 5)
		r.wantWatermark(in, 5)
		r.hear(0, func(p *wire.Packer) {
			p.Summary(in.From.ID, watermark.Summary{Laggard: 2, Marks: []watermark.Mark{{Time: 10}}})
		})
		r.hear(0, func(p *wire.Packer) { p.Mark(in.From.ID, watermark.Mark{Time: 50}) })
		r.hear(2, func(p *wire.Packer) { p.Mark(in.From.ID, watermark.Mark{Time: 50}) })
		r.wantWatermark(in, 10)
		if got := r.slot.Progress()[in.From.ID-1].Laggard.Slot; got != 2 {
			t.Errorf("slot %d is named as the laggard", got)
		}
		manifest, err := wire.ParseManifest(r.slot.State.Get(wire.ManifestKey()))
		if must(t, err); manifest.Version != wire.RelayVersion {
			t.Errorf("the manifest has version %d, so the first release would run the slot", manifest.Version)
		}
	})
}

func TestASlotThatHasOnlyHeardMarksCommitsThemLater(t *testing.T) {
	r := newRig(t)
	in := r.relaying(1)
	r.start()
	summary := packed(0, func(p *wire.Packer) {
		p.Summary(in.From.ID, watermark.Summary{Marks: []watermark.Mark{{Time: 10}}})
	})
	must(t, r.slot.Deliver(r.slot.Position(), summary[0], r.now))
	must(t, r.slot.Advance(r.now))
	if at := r.slot.WakeAt(); r.slot.Dirty() || at != 5000 {
		t.Fatalf("the slot wants a commit: %t, and wakes at %d ms", r.slot.Dirty(), at)
	}
	must(t, r.slot.Advance(5000))
	if !r.slot.Dirty() {
		t.Error("it never commits")
	}
}

func TestOfSlotsThatRelayOneAtATimeAsksForAPause(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in := r.relaying(0)
		r.cfg.InboxLimit = 24 << 10
		r.add("out", &plan.Shuffle{Route: plan.Broadcast}, in.Encoding, in)
		r.start()
		r.hear(1, func(p *wire.Packer) { p.Congestion(true) })
		r.send(in, 1, "k", strings.Repeat("v", 9000))
		r.settle()
		r.wantPaused(true)
		r.wantCongestionSent(2)

		r.hear(1, func(p *wire.Packer) { p.Congestion(false) })
		r.wantPaused(true)
		r.wantCongestionSent(2, true)
	})
}
