package sim_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/wire"
)

func init() {
	register.Function2x0(swell)
	register.Emitter2[string, string]()
	register.Function1x1(same)
	register.Function1x1(textOfScripted)
}

// swell gives several keys a value that alone is too large for its group to be passed whole.
func swell(v string, emit func(string, string)) {
	for key := range strings.SplitSeq("abcdef", "") {
		emit(key, strings.Repeat(key+v, 33<<10))
	}
}

func same(v string) string { return v }

// largeGroups fires groups whose values stay in the store, and are deleted or added to while the groups wait.
func largeGroups(t testing.TB) func(beam.Scope) {
	return func(s beam.Scope) {
		in := play(t, s, "x@1 y@11 |12 z@2 |40")
		group := func(name string, opts ...beam.WindowIntoOption) {
			s := s.Scope(name)
			windowed := beam.WindowInto(s, tenMillis, in, append(opts, beam.AllowedLateness(10*time.Millisecond))...)
			see(s, name, beam.ParDo(s, describeLarge, beam.GroupByKey(s, beam.ParDo(s, swell, windowed))))
		}
		group("accumulating", beam.PanesAccumulate())
		group("discarding", beam.Trigger(trigger.Repeat(trigger.AfterCount(1))))
	}
}

// backlogsOf returns what a slot has stored of its backlogs, and its manifest's version.
func backlogsOf(t *testing.T, c *sim.Cluster, slot int) (backlogs wire.Backlogs, version int) {
	t.Helper()
	entries := c.State(slot)
	if value, ok := entries[string(wire.BacklogsKey())]; ok {
		var err error
		backlogs, err = wire.ParseBacklogs(value)
		must(t, err)
	}
	manifest, err := wire.ParseManifest(entries[string(wire.ManifestKey())])
	if entries[string(wire.ManifestKey())] != nil {
		must(t, err)
	}
	return backlogs, manifest.Version
}

func TestBacklogsOfLargeGroupsSurviveCrashesAndReordering(t *testing.T) {
	kept, ran := 0, 0
	job := sim.Config{Plan: planned(t, largeGroups(t)), OnCommit: func(c *sim.Cluster) {
		for slot := range c.Config.Slots {
			backlogs, version := backlogsOf(t, c, slot)
			kept += len(backlogs.Garbage)
			relays := wire.Relays(c.State(slot)[string(wire.SlotKey())])
			if newer := len(backlogs.Stages) > 0 || relays; newer != (version == wire.BacklogVersion) && c.Migrations == 0 {
				t.Fatalf("slot %d has %d backlogs and a manifest of version %d", slot, len(backlogs.Stages), version)
			}
		}
	}}
	survives(t, job, 20, nil, func(t *testing.T, c *sim.Cluster) {
		ran++
		for slot := range c.Config.Slots {
			for key := range c.State(slot) {
				if strings.ContainsAny(key[:1], "bcG") {
					t.Fatalf("slot %d still stores %q", slot, key)
				}
			}
		}
	})
	if kept == 0 && ran >= 20 {
		t.Error("no backlog ever kept the values of a group that was deleted")
	}
}

// A TestStream's elements are the only ones that an operator gets without the runner's length prefixes.
func TestABacklogOfScriptedStructsSurvivesCrashesAndReordering(t *testing.T) {
	job := sim.Config{Slow: true, Plan: planned(t, func(s beam.Scope) {
		events := teststream.NewConfig()
		must(t, events.AddElements(1, scripted{"a"}, scripted{"b"}, scripted{"c"}, scripted{"d"}))
		see(s, "out", beam.ParDo(s, textOfScripted, teststream.Create(s, events)))
	})}
	backlogged := 0
	survives(t, job, 10, map[string]counts{"out": once("a", "b", "c", "d")}, func(_ *testing.T, c *sim.Cluster) { backlogged += c.Backlogged })
	if backlogged == 0 {
		t.Error("the stage that decodes the script never had a backlog")
	}
}

type scripted struct{ Text string }

func textOfScripted(v scripted) string { return v.Text }

// behindAReshuffle passes some values through a Reshuffle to the steps that then adds.
func behindAReshuffle(then func(s beam.Scope, values beam.PCollection)) func(beam.Scope) {
	return func(s beam.Scope) {
		then(s, beam.Reshuffle(s, beam.CreateList(s, strings.Split("a b c d e f g h i j k l m n o p", " "))))
	}
}

// withBacklog runs a job until a commit leaves the given step with a backlog.
func withBacklog(t *testing.T, build func(beam.Scope), step string) (found sim.Snapshot) {
	t.Helper()
	cfg := sim.Config{Plan: planned(t, build), Harness: inProcess, Slots: 1, Slow: true}
	cfg.OnCommit = func(c *sim.Cluster) {
		if backlogs, _ := backlogsOf(t, c, 0); found.Slots == nil && len(backlogs.Stages) == 1 && strings.HasPrefix(backlogs.Stages[0].Step, step) {
			found = c.Snapshot()
		}
	}
	for ; found.Slots == nil; cfg.Seed++ {
		if _, err := sim.New(cfg).Run(t.Context(), 1, 0); err != nil || cfg.Seed == 100 {
			t.Fatal(errors.Join(errors.New("no backlog was found"), err))
		}
	}
	return found
}

func TestSlowStepsBeginNoBacklogWhileTheFirstReleaseMayGetTheirSlot(t *testing.T) {
	build := behindAReshuffle(func(s beam.Scope, in beam.PCollection) {
		see(s, "out", beam.Reshuffle(s, beam.ParDo(s, same, in)))
	})
	for _, mixed := range []bool{false, true} {
		newest := 0
		cfg := sim.Config{Plan: planned(t, build), Harness: inProcess, Slots: 2, Slow: true, Mixed: func() bool { return mixed }}
		cfg.OnCommit = func(c *sim.Cluster) {
			for slot := range cfg.Slots {
				_, version := backlogsOf(t, c, slot)
				newest = max(newest, version)
			}
		}
		for cfg.Seed = range 30 {
			result, err := sim.New(cfg).Run(t.Context(), 1, 0)
			must(t, err)
			outcome{"out": once(strings.Split("abcdefghijklmnop", "")...)}.mustBe(t, outcome{"out": seen(result, "out")})
		}
		if (newest == wire.Version) != mixed {
			t.Errorf("mixed: %t, and the newest manifest has version %d", mixed, newest)
		}
	}
}

func resumeAs(t *testing.T, build func(beam.Scope), from sim.Snapshot) (counts, error) {
	t.Helper()
	c, err := sim.Resume(sim.Config{Plan: planned(t, build), Harness: inProcess}, from)
	must(t, err)
	if _, err := c.Deploy(t.Context(), sim.Change{Plan: c.Config.Plan, Slots: c.Config.Slots}); err != nil {
		return nil, err
	}
	result, err := c.Run(t.Context(), 1, 0)
	return seen(result, "out"), err
}

func TestABacklogGoesToTheStepThatNowReadsItsStream(t *testing.T) {
	before := behindAReshuffle(func(s beam.Scope, in beam.PCollection) { see(s, "out", in) })
	for name, after := range map[string]func(beam.Scope, beam.PCollection){
		"a step before it": func(s beam.Scope, in beam.PCollection) { see(s, "out", beam.ParDo(s, same, in)) },
		"another name":     func(s beam.Scope, in beam.PCollection) { see(s.Scope("renamed"), "out", in) },
		"a step beside it": func(s beam.Scope, in beam.PCollection) { see(s, "beside", in); see(s, "out", in) },
	} {
		got, err := resumeAs(t, behindAReshuffle(after), withBacklog(t, before, "see out"))
		must(t, err)
		outcome{name: once(strings.Split("abcdefghijklmnop", "")...)}.mustBe(t, outcome{name: got})
	}
}

func TestAPipelineWithNoStepForABacklogIsRefused(t *testing.T) {
	both := behindAReshuffle(func(s beam.Scope, in beam.PCollection) { see(s, "gone", in); see(s, "out", in) })
	one := behindAReshuffle(func(s beam.Scope, in beam.PCollection) { see(s, "out", in) })
	_, err := resumeAs(t, one, withBacklog(t, both, "see gone"))
	if err == nil || !strings.Contains(err.Error(), `"see gone/`) || !strings.Contains(err.Error(), "run the earlier pipeline until it has caught up") {
		t.Errorf("got %v, want a refusal that names the step and the way out", err)
	}
}
