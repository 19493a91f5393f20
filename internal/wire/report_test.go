package wire

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/model/window"
)

var pinnedReports = map[string]Report{
	`{"weir":1,"slot":3}`: {Slot: 3},
	`{"weir":1,"slot":0,"time":1709294400000,"finished":true,"omitted":2}`: {Time: 1709294400000, Finished: true, Omitted: 2},
	`{"weir":1,"slot":2,"time":1709294400000,"paused":true,"steps":[` +
		`{"name":"Sum \"é\"","in":5000,"out":-9223372036854775,"idle":true},{"name":"Impulse","in":9223372036854775,"out":9223372036854775}]}`: {
		Slot: 2, Time: 1709294400000, Paused: true,
		Steps: []StepMarks{{`Sum "é"`, 5000, window.MinTime, true}, {"Impulse", window.MaxTime, window.MaxTime, false}},
	},
}

func TestTheReportsFormatIsPinned(t *testing.T) {
	for text, report := range pinnedReports {
		if got := report.Encode(4096); got != text {
			t.Errorf("got  %s\nwant %s", got, text)
		}
		got, err := ParseReport(text)
		if diff := cmp.Diff(report, got); err != nil || diff != "" {
			t.Errorf("reading %s: %v\n%s", text, err, diff)
		}
	}
}

func TestAReportKeepsItsFirstStepsWithinTheLimit(t *testing.T) {
	for _, name := range []string{"Sum", strings.Repeat("\x1b", 5000), strings.Repeat("語", 5000), "\xff\xfe"} {
		report := Report{Slot: 1023, Time: window.MaxTime, Finished: true, Paused: true}
		for i := range 1000 {
			report.Steps = append(report.Steps, StepMarks{Name: fmt.Sprint(name, "/", i), In: window.MinTime, Out: window.Time(i)})
		}
		for limit := 128; limit <= 2048; limit += 64 {
			text := report.Encode(limit)
			got, err := ParseReport(text)
			if err != nil || len(text) > limit || !utf8.ValidString(text) || len(got.Steps)+got.Omitted != 1000 || limit == 2048 && len(got.Steps) == 0 {
				t.Fatalf("a limit of %d gave %d bytes (%v): %q", limit, len(text), err, text)
			}
			for i, step := range got.Steps {
				if step.Out != window.Time(i) || !strings.HasSuffix(step.Name, fmt.Sprint("/", i)) {
					t.Fatalf("step %d is %+v", i, step)
				}
			}
		}
	}
}

func TestOtherMetadataIsNoReport(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "not a Weir report",
		`{"slot":1}`:              "not a Weir report",
		`{"weir":1,"slot":`:       "not a Weir report",
		`{"weir":1,"slot":-1}`:    "out of range",
		`{"weir":2,"slot":"new"}`: "format version 2",
	} {
		if _, err := ParseReport(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzAReportIsReadOrRefused(f *testing.F) {
	for text := range pinnedReports {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		report, err := ParseReport(text)
		if err != nil {
			return
		}
		written := report.Encode(1024)
		again, err := ParseReport(written)
		if err != nil || len(written) > 1024 || !utf8.ValidString(written) || again.Encode(1024) != written {
			t.Fatalf("%q was written back as %q, and then read as %+v (%v)", text, written, again, err)
		}
	})
}
