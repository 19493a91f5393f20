package weir_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weirstream/weir"
)

var (
	starred     = weir.InputFn(func(s string) string { return strings.Repeat("*", len(s)) })
	signOnly    = weir.InputFn(func(n int) string { return fmt.Sprint("negative=", n < 0) })
	typeOnly    = weir.InputFn(func(element any) string { return fmt.Sprintf("%T", element) })
	leakByPanic = weir.InputFn(func(s string) string { panic(errors.New(s)) })
	removeFile  = weir.InputFn(func(path string) string { return fmt.Sprint(os.Remove(path)) })
	acceptText  = weir.FilterFn(func(string) (bool, error) { return true, nil })
	rejectText  = failing[string]()
)

func TestInputFnAppliesToTheStepsItAccepts(t *testing.T) {
	for name, c := range map[string]struct {
		chain, even []weir.Option
		want        []string
	}{
		"one for each type":  {[]weir.Option{starred, signOnly}, nil, []string{"Number(***)", "Even(negative=true)"}},
		"a step's own":       {[]weir.Option{starred}, []weir.Option{signOnly}, []string{"Number(***)", "Even(negative=true)"}},
		"an interface":       {[]weir.Option{typeOnly, starred}, nil, []string{"Number(***)", "Even(int)"}},
		"the last that fits": {[]weir.Option{starred, typeOnly}, nil, []string{"Number(string)", "Even(int)"}},
		"the default again":  {[]weir.Option{starred}, []weir.Option{weir.DefaultInput()}, []string{"Number(***)", "Even(-1)"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			all := weir.Apply(start(j, "abc -1 2", "a!"), "Words", words).With(c.chain...)
			_, failures := collectResult(j, weir.Apply(weir.Apply(all, "Number", number), "Even", even, c.even...))
			j.run()
			wantFailures(failures, append(c.want, "Words(a!)")...)
		})
	}
}

func TestStepThatNoInputFnAcceptsIsRefused(t *testing.T) {
	numbers := weir.Apply(start(newJob(t), "1").With(starred), "Number", number)
	wantContains(t, refusal(func() { weir.Apply(numbers, "Even", even) }), `step "Even"`, "unmasked", "InputFn for int", "DefaultInput")
}

func TestInputFnRunsOnlyOnFailure(t *testing.T) {
	accepted, rejected := t.TempDir(), t.TempDir()
	j := newJob(t)
	collectResult(j, weir.Apply(start(j, accepted), "Accept", acceptText, removeFile))
	collectResult(j, weir.Apply(start(j, rejected), "Reject", rejectText, removeFile))
	j.run()

	_, acceptedErr := os.Stat(accepted)
	_, rejectedErr := os.Stat(rejected)
	if acceptedErr != nil || !errors.Is(rejectedErr, os.ErrNotExist) {
		t.Errorf("got %v and %v, want only the rejected one removed", acceptedErr, rejectedErr)
	}
}

func TestFailedInputFnRevealsNothing(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "hunter2"), "Reject", rejectText, leakByPanic))
	j.run()

	f := failures.only()
	wantContains(t, f.InputElement, "<input element unavailable")
	if all := fmt.Sprintf("%+v", f); strings.Contains(all, "hunter2") {
		t.Errorf("the element shows in %s", all)
	}
}
