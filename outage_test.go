package weir_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir"
	otherimage "github.com/weirstream/weir/testdata/image"
)

var (
	patiently      = weir.PauseOnOutage(2, time.Millisecond, time.Millisecond)
	keepOtherPoint = weir.FilterFn(func(otherimage.Point) (bool, error) { return true, nil })
)

func TestPauseOnOutageOutlastsRetryAndOnlyForTransientErrors(t *testing.T) {
	down, broken, without := outage{t.TempDir() + "/down", 9, "transient"}, outage{t.TempDir() + "/broken", 9, ""}, outage{t.TempDir() + "/without", 9, "transient"}
	j := newJob(t)
	output, failures := collectResult(j, weir.Apply(start(j, down, broken), "Call", callFlaky, weir.Retry(2, 0, 0), patiently))
	_, turnedOff := collectResult(j, weir.Apply(start(j, without).With(patiently), "Off", callFlaky, weir.PauseOnOutage(0, 0, 0)))
	j.run()

	output.want("down")
	wantContains(t, failures.only().InputElement, "broken")
	wantContains(t, turnedOff.only().InputElement, "without")
	wantCalls(t, down, 10)
	wantCalls(t, broken, 1)
	wantCalls(t, without, 1)
}

func TestAPauseOnOutageThatCannotWorkIsRefused(t *testing.T) {
	for want, option := range map[string]weir.Option{
		"(1, 1s, 1s) needs from 2 to 1000":    weir.PauseOnOutage(1, time.Second, time.Second),
		"(1001, 1s, 1s) needs from 2 to 1000": weir.PauseOnOutage(1001, time.Second, time.Second),
		"(2, 0s, 1s) needs pauses":            weir.PauseOnOutage(2, 0, time.Second),
		"(2, 1m0s, 1s) needs pauses":          weir.PauseOnOutage(2, time.Minute, time.Second),
	} {
		wantContains(t, refusal(func() { weir.Apply(start(newJob(t), "1"), "Number", number, option) }), `step "Number"`, want)
	}
	others := weir.Apply(start(newJob(t), "a"), "Other", toOtherPoint)
	wantContains(t, refusal(func() { weir.Apply(others, "Keep", keepOtherPoint, patiently) }), "PauseOnOutage has its input encoded", "would be decoded as a image.Point")
}
