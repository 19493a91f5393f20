package dofn

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// journal has what the instances of one test have done.
type journal struct {
	mu        sync.Mutex
	entries   []string
	instances int
}

type journalKey struct{}

func journalOf(ctx context.Context) *journal { return ctx.Value(journalKey{}).(*journal) }

// pairing emits its elements in pairs, each with its time and its side input. Their text says how they behave.
type pairing struct {
	id   int
	held []string
}

func (p *pairing) note(ctx context.Context, what ...any) {
	j := journalOf(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprint(p.id, ":", fmt.Sprint(what...)))
}

func (p *pairing) Setup(ctx context.Context) {
	journalOf(ctx).instances++
	p.id = journalOf(ctx).instances
	p.note(ctx, "Setup")
}

func (p *pairing) StartBundle(ctx context.Context, _ func() func(*string) bool, _ func(string)) {
	p.note(ctx, "StartBundle")
}

func (p *pairing) ProcessElement(ctx context.Context, at beam.EventTime, in string, side func() func(*string) bool, emit func(string)) error {
	switch {
	case in == "hang", in == "hang once" && p.id == 1:
		time.Sleep(time.Hour)
		defer func() { p.note(ctx, recover()) }()
	case in == "late":
		<-ctx.Done()
	case in == "only once" && p.id > 1:
		return errors.New("seen before")
	}
	var suffix string
	side()(&suffix)
	if p.held = append(p.held, fmt.Sprint(in, "@", int64(at), suffix)); len(p.held) == 2 {
		p.flush(emit)
	}
	return nil
}

func (p *pairing) flush(emit func(string)) {
	if len(p.held) > 0 {
		emit(strings.Join(p.held, "+"))
	}
	p.held = nil
}

func (p *pairing) FinishBundle(_ func() func(*string) bool, emit func(string)) { p.flush(emit) }

func (p *pairing) Teardown(ctx context.Context) { p.note(ctx, "Teardown") }

var pairingStep = func() string {
	text := reflect.TypeFor[string]()
	b, err := hosted.AdaptDoFn(reflect.TypeFor[*pairing](), text, text)
	if err != nil {
		panic(err)
	}
	hosted.Blueprints["pairing"] = b
	return "pairing"
}()

// runPairing plays Beam for a host with a time limit. It returns what came out, with each failure as "!input", and the journal.
func runPairing(t *testing.T, attempts int, bundles ...[]string) (ended, entries []string, stop error) {
	synctest.Test(t, func(t *testing.T) {
		j := &journal{}
		ctx := context.WithValue(t.Context(), journalKey{}, j)
		fn := &Host{Config: guard.StepConfig{Name: "Pair", Step: pairingStep}, Fields: []byte("{}")}
		if err := fn.Config.Configure(reflect.TypeFor[string](), []guard.Option{guard.Timeout(time.Second), guard.Retry(attempts, 0, 0)}); err != nil {
			t.Fatal(err)
		}
		methods := fn.methods(FailureEmitter{Type: reflect.TypeFor[func()](), Call: func(_ any, f failure.Record) { ended = append(ended, "!"+f.InputElement) }})
		args := make([]any, 0, 10) // Beam reuses its arguments too.
		call := func(method string, more ...any) {
			if stop == nil {
				stop, _ = methods[method].Call(append(append(args, ctx), more...))[0].(error)
			}
		}
		emit := func(_ beam.EventTime, out beam.U) { ended = append(ended, out.(string)) }
		side := func(text string) func() func(*string) bool {
			return func() func(*string) bool { return func(s *string) bool { *s = text; return true } }
		}
		call(hosted.SetupMethod)
		for _, bundle := range bundles {
			call(hosted.StartBundleMethod, side(""), emit, nil)
			for i, in := range bundle {
				call(hosted.ProcessMethod, beam.PaneInfo{}, beam.EventTime(i), in, side(fmt.Sprint("/", i)), emit, nil)
			}
			call(hosted.FinishBundleMethod, side(""), emit, nil)
		}
		call(hosted.TeardownMethod)
		time.Sleep(2 * time.Hour)
		j.mu.Lock()
		defer j.mu.Unlock()
		entries = j.entries
	})
	return ended, entries, stop
}

func TestAnAbandonedInstanceIsReplacedCutOffAndTornDownLast(t *testing.T) {
	_, entries, stop := runPairing(t, 1, []string{"hang"})
	want := []string{
		"1:Setup", "1:StartBundle", "2:Setup", "2:StartBundle", "2:Teardown",
		"1:a side input was read by a call that had been abandoned after its Timeout", "1:Teardown",
	}
	if stop != nil || !slices.Equal(entries, want) {
		t.Errorf("got %v and\n%q, want\n%q", stop, entries, want)
	}
}

func TestElementsThatAReplacedInstanceHeldBackEndExactlyOnce(t *testing.T) {
	for _, c := range []struct {
		attempts int
		bundles  [][]string
		want     string
	}{
		{1, [][]string{{"a", "b", "c", "hang", "d"}}, "a@0/0+b@1/1 !hang c@2/2+d@4/4"},
		{1, [][]string{{"a", "hang", "hang"}}, "!hang !hang a@0/0"},
		{1, [][]string{{"a"}, {"b", "hang"}}, "a@0/0 !hang b@0/0"},
		{1, [][]string{{"late", "a"}}, "!late a@1/1"},
		{2, [][]string{{"a", "hang once"}}, "a@0/0+hang once@1/1"},
	} {
		if ended, _, stop := runPairing(t, c.attempts, c.bundles...); stop != nil || strings.Join(ended, " ") != c.want {
			t.Errorf("%q gave %q and %v, want %q", c.bundles, ended, stop, c.want)
		}
	}
}

func TestTheJobStopsIfTheNewInstanceFailsOnAnEarlierElement(t *testing.T) {
	ended, _, stop := runPairing(t, 1, []string{"only once", "hang"})
	if text := fmt.Sprint(stop); len(ended) != 0 || !strings.Contains(text, "an earlier element of the bundle") || !strings.Contains(text, "seen before") {
		t.Errorf("got %q and %v", ended, stop)
	}
}
