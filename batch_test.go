package weir_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

var (
	// divideAll panics for a batch with a zero.
	divideAll = weir.BatchFn(4, func(_ context.Context, batch []int) ([]weir.Outcome[int], error) {
		outcomes := make([]weir.Outcome[int], len(batch))
		for i, n := range batch {
			outcomes[i].Value = 100 / n
		}
		return outcomes, nil
	})
	// obey does what each element says, and gives the size of its batch.
	obey = weir.BatchFn(100, func(_ context.Context, batch []string) (outcomes []weir.Outcome[string], _ error) {
		for _, order := range batch {
			switch order {
			case "fail":
				outcomes = append(outcomes, weir.Outcome[string]{Value: "unwanted", Err: errors.New("as told")})
			case "fatal":
				outcomes = append(outcomes, weir.Outcome[string]{Err: weir.Fatal(errors.New("as told"))})
			case "fail-all":
				return outcomes, errors.New("as told")
			case "omit":
			default:
				outcomes = append(outcomes, weir.Outcome[string]{Value: fmt.Sprint(order, " of ", len(batch))})
			}
		}
		return outcomes, nil
	})
	scribble = weir.BatchFn(10, func(_ context.Context, batch [][]byte) (outcomes []weir.Outcome[int], _ error) {
		for _, data := range batch {
			clear(data)
			outcomes = append(outcomes, weir.Outcome[int]{Err: errors.New("scribbled")})
		}
		return outcomes, nil
	})
	bytesAsText    = weir.OriginFn(func(data []byte) string { return string(data) })
	relayedInFives = weir.BatchStructFn[*batchRelay](5)
	withSideInput  = weir.BatchStructFn[*batchWithSide](5)
	noBatch        = weir.BatchFn(0, func(context.Context, []int) ([]weir.Outcome[int], error) { return nil, nil })
	nilBatch       = weir.BatchFn[int, int](1, nil)
)

// batchRelay is a relay between batches.
type batchRelay struct {
	Dir  string
	Last int

	relay *relay
}

func (r *batchRelay) Setup() { r.relay = &relay{Dir: r.Dir, Last: r.Last} }

func (r *batchRelay) ProcessBatch(ctx context.Context, batch []int) (outcomes []weir.Outcome[string], _ error) {
	if !strings.Contains(refusal(func() { weir.EventTime(ctx) }), "weir.EventTime needs") {
		return nil, errors.New("a batch has an event time")
	}
	for _, n := range batch {
		outcomes = append(outcomes, weir.Outcome[string]{Value: fmt.Sprint(n, " of ", len(batch))})
	}
	return outcomes, r.relay.handOver(ctx, batch[0], batch[0]+len(batch))
}

type batchWithSide struct{ Numbers weir.SideIter[int] }

func (*batchWithSide) ProcessBatch(context.Context, []int) ([]weir.Outcome[int], error) {
	return nil, nil
}

// orders gives the words of a line to a batch step, in one bundle.
func orders(j job, line string) (sink[string], sink[weir.Failure]) {
	return collectResult(j, weir.Apply(weir.Apply(start(j, line).WithOrigin(verbatim), "Words", words), "Obey", obey))
}

func TestABatchCanFailSingleElementsOrAll(t *testing.T) {
	j := newJob(t)
	some, single := orders(j, "a fail b")
	none, all := orders(j, "a fail-all")
	j.run()

	some.want("a of 3", "b of 3")
	wantFailures(single, "Obey(fail) from a fail b")
	none.want()
	wantFailures(all, "Obey(a) from a fail-all", "Obey(fail-all) from a fail-all")
}

func TestAnElementThatSpoilsItsBatchFailsAlone(t *testing.T) {
	j := newJob(t)
	divided, panics := collectResult(j, weir.Apply(weir.Of[int](j.root, oneBundleOf(j, 6)).WithOrigin(numberText), "Divide", divideAll))
	obeyed, omitted := orders(j, "a b omit c")
	j.run()

	divided.want(100, 50, 33, 25, 20)
	wantFailures(panics, "Divide(0) from 0")
	wantContains(t, panics.only().StackTrace, "batch_test.go")
	obeyed.want("a of 2", "b of 2", "c of 1")
	f := omitted.only()
	wantContains(t, f.InputElement+f.ExceptionType+f.ExceptionMessage, "omit", "weir.batchError", "returned 0 outcomes for a batch of 1")
}

func TestAFatalErrorOfOneElementOfABatchFailsTheJob(t *testing.T) {
	j := newJob(t)
	orders(j, "a fatal")
	wantContains(t, fmt.Sprint(ptest.Run(j.pipeline)), "Obey", "fatal error: as told")
}

func TestBatchesOverlapAndKeepTheOrder(t *testing.T) {
	j := newJob(t)
	step := relayedInFives(&batchRelay{Dir: t.TempDir(), Last: 11})
	output, failures := collectResult(j, weir.Apply(weir.Of[int](j.root, oneBundleOf(j, 12)), "Relay", step, weir.Concurrent(3)))
	j.run()

	var want []string
	for n := range 12 {
		want = append(want, fmt.Sprint(n, " of ", min(5, 12-n/5*5)))
	}
	if got := output.values(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantFailures(failures)
}

func TestABatchGetsCopiesOfCopiedOrigins(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, []byte("a"), []byte("b")).WithCopiedOrigin(bytesAsText), "Scribble", scribble))
	j.run()
	wantFailures(failures, "Scribble(a) from a", "Scribble(b) from b")
}

func TestABatchStepThatCannotWorkIsRefused(t *testing.T) {
	j := newJob(t)
	c := start(j, 1)
	wantRefused(t, c, noBatch, "weir.BatchFn needs a size from 1 to 10000, not 0")
	wantRefused(t, c, nilBatch, "weir.BatchFn was given a nil function")
	wantRefused(t, c, withSideInput(&batchWithSide{weir.SideIter[int]{From: beam.Create(j.root, 1)}}), "weir.BatchStructFn cannot serve side inputs", "earlier step")
	wantRefused(t, c, divideAll.WithSideInputs(beam.Create(j.root, 1)), "WithSideInputs is for")
}
