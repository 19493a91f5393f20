package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// tryLetters runs a batch of letters. In each call "t" has a transient error and "e" another, "p" panics, "n" gives nil and
// "f" is fatal. In the first call "o" has a transient error, "a" gives the whole batch one, and "s" is slow. It returns the calls, and each letter's outcome and attempts.
func tryLetters(t *testing.T, letters string, handBack *HandBack, options ...Option) (calls, outcomes string) {
	var g Guard
	var made []string
	g.HandBackTo(handBack)
	err := g.Setup(configWith(t, options...), ofText(func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		call := ""
		for _, letter := range in.(Batch) {
			call += letter.(string)
		}
		made = append(made, call)
		for _, letter := range call {
			answer := Answer{Value: string(letter)}
			switch first := len(made) == 1; {
			case letter == 't' || letter == 'o' && first:
				answer.Err = errBusy
			case letter == 'e':
				answer.Err = errors.New("malformed")
			case letter == 'f':
				answer.Err = fatal(errors.New("broken"))
			case letter == 'n':
				answer.Value = (*string)(nil)
			case letter == 'p':
				panic("poison")
			case letter == 'a' && first:
				return out, errBusy
			case letter == 's' && first:
				<-ctx.Done()
			}
			out = append(out, answer)
		}
		return out, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	var batch Batch
	for _, letter := range letters {
		batch = append(batch, string(letter))
	}
	var all []string
	for _, o := range g.TryBatch(t.Context(), batch) {
		text := fmt.Sprint(o.Err)
		if o.Err == nil {
			text = o.Outputs[0].(string)
		} else if errors.Is(o.Err, failure.NilOutputError{}) {
			text = "nil"
		}
		all = append(all, fmt.Sprint(text, "/", o.attempts))
	}
	return strings.Join(made, " "), strings.Join(all, ", ")
}

func TestABatchIsCalledAgainWithOnlyTheElementsThatNeedIt(t *testing.T) {
	retry, patient := Retry(3, time.Millisecond, time.Millisecond), PauseOnOutage(2, time.Second, time.Minute)
	for _, c := range []struct {
		name, letters   string
		handBack        *HandBack
		options         []Option
		calls, outcomes string
	}{
		{"no retries", "xt", nil, nil, "xt", "x/1, busy/1"},
		{"single errors", "xtoen", nil, []Option{retry}, "xtoen to t", "x/1, busy/3, o/2, malformed/1, nil/1"},
		{"an error of all", "xa", nil, []Option{retry}, "xa xa", "x/2, a/2"},
		{"a time-out", "xs", nil, []Option{retry, Timeout(time.Second)}, "xs xs", "x/2, s/2"},
		{"a fatal error", "tf", nil, []Option{retry}, "tf", "busy/1, broken/1"},
		{"a panic", "xypt", nil, []Option{retry}, "xypt xy pt p t t t", "x/1, y/1, panic: poison/1, busy/3"},
		{"a panic under a time limit", "xp", nil, []Option{Timeout(time.Second)}, "xp x p", "x/1, panic: poison/1"},
		{"an outage on another runner", "xo", nil, []Option{patient}, "xo o", "x/1, o/2"},
		{"elements that were set aside", "xt", &HandBack{Earlier: 4, Once: true}, []Option{retry, patient}, "xt", "x/5, busy/5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if calls, outcomes := tryLetters(t, c.letters, c.handBack, c.options...); calls != c.calls || outcomes != c.outcomes {
					t.Errorf("got the calls %q and the outcomes %q, want %q and %q", calls, outcomes, c.calls, c.outcomes)
				}
			})
		})
	}
}
