package watermark

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/model/window"
)

var a0, a1, b0 = Input{"a", 0}, Input{"a", 1}, Input{"b", 0}

func at(t window.Time) Mark   { return Mark{Time: t} }
func idle(t window.Time) Mark { return Mark{Time: t, Idle: true} }

func TestInputsCombine(t *testing.T) {
	type report struct {
		from       Input
		mark, want Mark
	}
	for name, script := range map[string][]report{
		"nothing moves until every input has reported": {{a0, at(5), Start}, {a0, at(6), Start}, {b0, at(7), Start}, {a1, at(9), at(6)}},
		"a mark that goes back is ignored":             {{a0, Final, Start}, {a1, Final, Start}, {b0, at(7), at(7)}, {b0, at(3), at(7)}},
		"the end needs every input":                    {{a0, Final, Start}, {a1, at(2), Start}, {b0, Final, at(2)}, {a1, Final, Final}},
		"a finished input stays finished":              {{a0, Final, Start}, {a0, idle(1), Start}, {a1, Final, Start}, {b0, Final, Final}},
		"an idle input holds the time, not the reach":  {{a0, idle(1), Start}, {a1, at(5), Start}, {b0, at(8), Mark{Time: 1, Ahead: 4}}, {a0, idle(5), at(5)}},
		"idle inputs reach their highest, and no end":  {{a0, idle(1), Start}, {a1, idle(5), Start}, {b0, Final, Mark{Time: 1, Ahead: 4, Idle: true}}},
		"an input that wakes up behind holds the rest": {{a0, idle(1), Start}, {a1, Final, Start}, {b0, at(8), Mark{Time: 1, Ahead: 7}}, {a0, at(2), at(2)}, {b0, at(20), at(2)}, {a0, at(9), at(9)}},
	} {
		t.Run(name, func(t *testing.T) {
			tracker := NewTracker(b0, a1, a0, b0)
			for i, r := range script {
				tracker.Report(r.from, r.mark)
				if tracker.In() != r.want {
					t.Fatalf("after report %d the mark is %v, want %v", i, tracker.In(), r.want)
				}
			}
		})
	}
}

func TestATrackerWithoutInputsIsFinished(t *testing.T) {
	if got := NewTracker().In(); got != Final {
		t.Errorf("got %v", got)
	}
}

func TestAnUnknownInputIsRefused(t *testing.T) {
	tracker := NewTracker(a0)
	if tracker.Report(a1, Final) || tracker.In() != Start {
		t.Errorf("another slot's report was taken; the mark is %v", tracker.In())
	}
}

func TestTheLaggardIsTheInputThatDecides(t *testing.T) {
	tracker := NewTracker(a0, b0)
	tracker.Report(a0, at(1))
	if got, ok := tracker.Laggard(); !ok || got != b0 {
		t.Errorf("got %v, want %v, which has not reported", got, b0)
	}
	tracker.Report(a0, Final)
	tracker.Report(b0, Final)
	if got, ok := tracker.Laggard(); ok {
		t.Errorf("%v lags after all have finished", got)
	}
}

var aMark = rapid.OneOf(rapid.Just(Final), rapid.Custom(func(t *rapid.T) Mark {
	return Mark{Time: window.Time(rapid.IntRange(0, 30).Draw(t, "time")), Idle: rapid.Bool().Draw(t, "idle")}
}))

func TestTheOutputOnlyRisesRespectsItsHoldAndSurvivesARestore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := []Input{a0, a1, b0}
		steady, restored := NewTracker(inputs...), NewTracker(inputs...)
		for range rapid.IntRange(1, 30).Draw(t, "reports") {
			from, mark := rapid.SampledFrom(inputs).Draw(t, "from"), aMark.Draw(t, "mark")
			hold, before := aMark.Draw(t, "hold").Time, steady.Out()
			steady.Report(from, mark)
			in := steady.In()
			out, changed := steady.Advance(hold)
			if out.Time != max(before.Time, min(in.Time, hold)) || changed != (out != before) || out.Idle != (in.Idle && hold >= in.Time) {
				t.Fatalf("from %v, with input %v and hold %v, the output is %v (changed: %t)", before, in, hold, out, changed)
			}

			snapshot := restored.Snapshot()
			if restored = NewTracker(b0, a1, a0); !restored.Restore(snapshot, true) {
				t.Fatal("the snapshot was refused")
			}
			restored.Report(from, mark)
			restored.In()
			if got, gotChanged := restored.Advance(hold); got != out || gotChanged != changed {
				t.Fatalf("the restored tracker gives %v (changed: %t), want %v (%t)", got, gotChanged, out, changed)
			}
		}
	})
}

func TestASnapshotOfOtherInputsRestoresOnlyTheOperatorsOwnMarks(t *testing.T) {
	old := NewTracker(a0)
	old.Report(a0, at(5))
	old.In()
	old.Advance(3)
	tracker := NewTracker(a0, b0)
	if tracker.Restore(old.Snapshot(), true) || tracker.Restore(nil, false) {
		t.Error("a snapshot that does not fit was taken")
	}
	if !tracker.Restore(old.Snapshot(), false) || tracker.In() != at(5) || tracker.Out() != at(3) {
		t.Errorf("restored %v in and %v out, want 5 and 3", tracker.In(), tracker.Out())
	}
}
