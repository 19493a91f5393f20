package wire

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/model/window"
)

func TestTheFormatOfTroublesIsPinnedAndTellsNoneFromUnknown(t *testing.T) {
	for text, report := range map[string]Report{
		`{"weir":1,"slot":3}`:               {Slot: 3},
		`{"weir":1,"slot":3,"troubles":[]}`: {Slot: 3, Troubles: []StepTrouble{}},
		`{"weir":1,"slot":0,"outage":true,"troubles":[{"name":"Charge","outage":true,"set_aside":1,"retries":2,"timeouts":3,"pauses":4},` +
			`{"name":"Parse","convictions":5,"skipped":6}],"omitted_troubles":7}`: {
			Outage: true, OmittedTroubles: 7, Troubles: []StepTrouble{
				{Name: "Charge", Outage: true, SetAside: 1, TroubleCounts: TroubleCounts{Retries: 2, Timeouts: 3, Pauses: 4}}, {Name: "Parse", TroubleCounts: TroubleCounts{Convictions: 5, Skipped: 6}},
			},
		},
	} {
		got, err := ParseReport(text)
		if diff := cmp.Diff(report, got); err != nil || diff != "" || report.Encode(2048) != text {
			t.Errorf("%s was written as %s, and read with %v\n%s", text, report.Encode(2048), err, diff)
		}
	}
}

func TestTroublesKeepWithinTheLimitAndLeaveRoomForWatermarks(t *testing.T) {
	for _, name := range []string{"Sum", strings.Repeat("\x1b", 5000), strings.Repeat("語", 5000)} {
		report := Report{Slot: 1023, Time: window.MaxTime, Finished: true, Paused: true, Outage: true}
		for i := range 1000 {
			report.Steps = append(report.Steps, StepMarks{Name: fmt.Sprint("Step ", i)})
			report.Troubles = append(report.Troubles, StepTrouble{Name: name, Outage: true, TroubleCounts: TroubleCounts{Retries: math.MaxInt64}})
		}
		for limit := 256; limit <= 2048; limit += 16 {
			text := report.Encode(limit)
			got, err := ParseReport(text)
			if err != nil || len(text) > limit || !got.Outage || len(got.Troubles)+got.OmittedTroubles != 1000 ||
				limit == 2048 && (len(got.Troubles) == 0 || len(got.Steps) < 5) {
				t.Fatalf("a limit of %d gave %d bytes (%v): %q", limit, len(text), err, text)
			}
		}
	}
}

func TestAPausedStepIsTheLastToBeLeftOut(t *testing.T) {
	want := []StepTrouble{{Name: "e", Outage: true}, {Name: "d", SetAside: 1}, {Name: "c", TroubleCounts: TroubleCounts{Skipped: 1}}, {Name: "a", TroubleCounts: TroubleCounts{Retries: 1}}, {Name: "b", TroubleCounts: TroubleCounts{Retries: 9}}}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, MostPressing); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
