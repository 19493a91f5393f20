package suspect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// text is an element that is its own name.
type text string

func (v text) Value() uint64                      { return xxhash.Sum64String(string(v)) }
func (v text) Name() string                       { return string(v) }
func (v text) Contents() (string, []byte, []byte) { return string(v), nil, nil }

// died is the panic that stands for the end of the process.
type died struct{}

// slotModel is one slot whose stage splits each input into values and calls a step for each. Nothing but its changelog outlasts a start.
type slotModel struct {
	t      *testing.T
	deaths int
	inputs int
	split  func(input int) []string
	// call is the step, and noting hears of each note.
	call    func(value string)
	noting  func(wire.Deaths)
	plain   bool
	program uint64
	// remade gives the inputs other digests in each start that is not strict yet, and last is the trail that a start finds.
	remade bool
	last   *LastCall

	// overlaps makes the stage one whose calls may overlap. watched counts the calls that were watched in the last start.
	overlaps bool
	watched  int

	copy *Copy // of the last start

	mu        sync.Mutex
	changelog map[string][]byte
	notes     int
	salt      uint64
	// These are as committed.
	position          int
	output, convicted []string
}

func newSlotModel(t *testing.T, inputs int, deadly ...string) *slotModel {
	return &slotModel{
		t: t, deaths: 5, inputs: inputs, changelog: map[string][]byte{}, noting: func(wire.Deaths) {},
		split: func(input int) []string { return []string{fmt.Sprint(input)} },
		call: func(value string) {
			if value, _, _ = strings.Cut(value, "@"); slices.Contains(deadly, value) {
				panic(died{})
			}
		},
	}
}

func (m *slotModel) send(key string, value []byte) <-chan error {
	m.mu.Lock()
	m.changelog[key] = value
	m.notes++
	m.mu.Unlock()
	if key == wire.DeathsKey {
		deaths, err := wire.ParseDeathEntry[wire.Deaths](value)
		m.must(err)
		m.noting(deaths)
	}
	outcome := make(chan error, 1)
	outcome <- nil
	return outcome
}

func (m *slotModel) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *slotModel) open() (*Watch, *state.View) {
	store := new(state.Memory)
	for key, value := range m.changelog {
		m.must(store.Write([]state.Entry{{Key: []byte(key), Value: value}}, 0))
	}
	view, err := state.NewView(store, 0, 1<<20, func(key string, value []byte) { m.changelog[key] = value })
	m.must(err)
	c := NewCopy(m.deaths, slog.New(slog.DiscardHandler))
	c.program = func() uint64 { return m.program }
	c.timing = timing{leastCareful: time.Hour, mostCareful: time.Hour, leastQuiet: 1, mostQuiet: 1, firstBeat: time.Hour, hold: time.Hour, patience: time.Minute, lastPatience: time.Hour}
	m.copy, m.watched = c, 0
	w, err := c.Open(m.t.Context(), Slot{State: view, Send: m.send, Last: m.last})
	m.must(err)
	if m.remade && w.deaths <= 2 { // The third start is the first to commit the input, and still makes it.
		m.salt += 1 << 32
	}
	return w, view
}

// start runs the slot to the end of its input, and commits after each bundle.
func (m *slotModel) start() (dead bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if _, dead = cause.(died); !dead {
				panic(cause)
			}
		}
	}()
	w, view := m.open()
	for m.position < m.inputs && err == nil {
		err = m.runBundle(w, view, min(m.inputs-m.position, 10_000))
	}
	m.must(w.Release()(m.t.Context()))
	return false, err
}

func (m *slotModel) runBundle(w *Watch, view *state.View, count int) error {
	var output, convicted []string
	digests := make([]uint64, count+1)
	digests[count] = 1 << 63 // for the calls that belong to no input
	for i := range count {
		digests[i] = m.salt + uint64(m.position+i)
	}
	watched := w.Careful()
	if watched {
		end, err := w.Excuse(bundle.Whole{Stage: "stage", Inputs: digests, Remade: m.remade, Overlaps: m.overlaps})
		if err != nil {
			return err
		}
		if watched = end == nil; !watched {
			defer func() { m.must(end()) }()
		}
	}
	for i := range count {
		for n, value := range m.split(m.position + i) {
			call := &bundle.Call{Stage: "stage", Step: "step", Composer: !m.plain, Inputs: digests, Index: i, Number: n, Nth: n, Remade: m.remade, Subject: text(value)}
			verdict, err := bundle.Run, error(nil)
			if watched {
				m.watched++
				verdict, err = w.Enter(call)
			}
			switch {
			case err != nil:
				return err
			case verdict != bundle.Run:
				convicted = append(convicted, value)
				continue
			}
			m.call(value)
			output = append(output, value)
			if watched {
				m.must(w.Leave(call))
			}
		}
	}
	w.Cut()
	view.Cut()
	w.Committed()
	view.Committed(0)
	m.position, m.output, m.convicted = m.position+count, append(m.output, output...), append(m.convicted, convicted...)
	return nil
}

// supervise starts the slot until it ends by itself, or has died so often.
func (m *slotModel) supervise(most int) (starts int, err error) {
	for dead := true; dead && starts < most; starts++ {
		dead, err = m.start()
	}
	return starts, err
}

func (m *slotModel) wantConvicted(values ...string) {
	m.t.Helper()
	var got []string
	for _, value := range m.convicted {
		value, _, _ = strings.Cut(value, "@")
		got = append(got, value)
	}
	if m.position != m.inputs || !slices.Equal(got, values) {
		m.t.Fatalf("%d of %d inputs are done and %q are convicted, want all and %q", m.position, m.inputs, got, values)
	}
}

func TestAnElementIsConvictedAfterAsManyDeathsAsTheOptionSays(t *testing.T) {
	for _, deaths := range []int{3, 4, 5, 8} {
		for i, inputs := range []int{1, 20, 3000, 1, 20, 25_000} {
			deadly := fmt.Sprint(inputs * 2 / 3)
			m := newSlotModel(t, inputs, deadly)
			m.deaths, m.overlaps = deaths, i >= 3
			if starts, err := m.supervise(20); starts != deaths+1 || err != nil {
				t.Errorf("with %d deaths and %d inputs it took %d starts: %v", deaths, inputs, starts, err)
			}
			m.wantConvicted(deadly)
		}
	}
}

func TestCallsOverlapAfterADeathExceptInTheBundleOfTheNext(t *testing.T) {
	for kills, watched := range map[int]int{1: 0, 2: 10_000, 4: 40_000} {
		m := newSlotModel(t, 50_000)
		m.overlaps = true
		left := kills
		m.call = func(value string) {
			if left > 0 && value == fmt.Sprint(15_000+left) {
				left--
				panic(died{})
			}
		}
		if starts, err := m.supervise(10); starts != kills+1 || err != nil || m.watched != watched {
			t.Errorf("after %d kills and %d starts, %d calls were made one at a time, want %d (%v)", kills, starts, m.watched, watched, err)
		}
		m.wantConvicted()
	}
}

func TestAHealthySlotWritesOnlyItsStartAndItsEnd(t *testing.T) {
	m := newSlotModel(t, 50_000)
	for range 2 {
		m.position, m.notes = 0, 0
		if _, err := m.supervise(1); err != nil || m.notes != 2 {
			t.Fatalf("%d notes: %v", m.notes, err)
		}
	}
}

func TestNarrowingTakesFewNotesHoweverManyCallsComeFirst(t *testing.T) {
	many := func(int) (values []string) {
		for i := range 50_000 {
			values = append(values, fmt.Sprint(i))
		}
		return values
	}
	spread, single := newSlotModel(t, 50_000, "49000"), newSlotModel(t, 1, "49000")
	single.split = many
	for _, m := range []*slotModel{spread, single} {
		if starts, _ := m.supervise(20); starts != 6 || m.notes > 1500 {
			t.Errorf("%d inputs took %d starts and %d notes", m.inputs, starts, m.notes)
		}
		m.wantConvicted("49000")
	}
}

func TestAnElementIsKnownAgainThoughItsValueOrItsPlaceChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, change := range map[string]func([]string){
		"value": func(values []string) {
			for i := range values {
				values[i] += fmt.Sprint("@", random.Uint64())
			}
		},
		"place": func(values []string) {
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		},
	} {
		for range 30 {
			m := newSlotModel(t, 40, "7b")
			m.split = func(input int) []string {
				values := []string{fmt.Sprint(input, "a"), fmt.Sprint(input, "b"), fmt.Sprint(input, "c")}
				change(values)
				return values
			}
			if starts, _ := m.supervise(20); starts != 6 {
				t.Fatalf("with a changing %s it took %d starts", name, starts)
			}
			m.wantConvicted("7b")
		}
	}
}

func TestAnInputThatIsMadeAnewInEachStartIsConvictedByTheSixth(t *testing.T) {
	for _, inputs := range []int{20, 3000} {
		m := newSlotModel(t, inputs, "10")
		m.remade = true
		if starts, _ := m.supervise(20); starts != 6 {
			t.Errorf("%d inputs took %d starts", inputs, starts)
		}
		m.wantConvicted("10")
	}
}

func TestTwoProgramsThatTakeTurnsConvict(t *testing.T) {
	m := newSlotModel(t, 100, "50")
	for start := range uint64(6) {
		m.program = start % 2
		_, _ = m.supervise(1)
	}
	m.wantConvicted("50")
}

func TestATrailCountsOnlyIfItIsThatOfTheOwnerThatDied(t *testing.T) {
	m := newSlotModel(t, 1)
	died, _ := m.open()
	m.last = &LastCall{Owner: died.copy.ID()}
	if next, _ := m.open(); next.slot.Last == nil {
		t.Error("the trail of the last owner is not used")
	}
	if later, _ := m.open(); later.slot.Last != nil {
		t.Error("the trail of an earlier owner is used")
	}
}

func TestAStepThatChangesItsInputBeforeItFailsIsSkippedAtTheSecondTry(t *testing.T) {
	m := newSlotModel(t, 1)
	call := func(value text, nth int) *bundle.Call {
		return &bundle.Call{Step: "step", Inputs: []uint64{7}, Nth: nth, Subject: value}
	}
	w, _ := m.open()
	for _, nth := range []int{-1, 0} {
		_ = w.Failed(t.Context(), &bundle.Error{Call: call("changed", nth)})
		m.must(w.Release()(t.Context()))
		m.must(w.record.update(func(d *wire.Deaths) { d.Accused[len(d.Accused)-1].Skip = true })(t.Context()))
		w, _ = m.open()
		if verdict, err := w.Enter(call("as it came", 0)); err != nil || (verdict == bundle.Skip) != (nth == 0) {
			t.Fatalf("after a failure at call %d the verdict is %d: %v", nth, verdict, err)
		}
	}
}

func TestADeathInAQuietTimeAsksForMoreEvidence(t *testing.T) {
	m := newSlotModel(t, 1, "0")
	m.noting = func(d wire.Deaths) {
		if d.Quiet != 0 {
			m.noting = func(wire.Deaths) {}
			panic(died{})
		}
	}
	m.deaths = 3
	// One death to be careful, one alone, the stray one, and then four alone.
	if starts, _ := m.supervise(20); starts != 8 {
		t.Errorf("it took %d starts", starts)
	}
	m.wantConvicted("0")
}

func TestOthersWaitLongForTheCallThatDecidesAConviction(t *testing.T) {
	m := newSlotModel(t, 1, "0")
	var wait time.Duration
	m.call = func(string) {
		wait = m.copy.turns.leftToSole(0)
		panic(died{})
	}
	_, err := m.supervise(6)
	m.must(err)
	m.wantConvicted("0")
	if wait <= m.copy.timing.patience {
		t.Errorf("another slot's call would have run beside it after %v", wait)
	}
}

func TestSeveralDeadlyElementsTakeAtMostFiveDeathsEach(t *testing.T) {
	deadly := []string{"10", "11", "12", "13", "14", "16", "17", "5000", "15000"}
	m := newSlotModel(t, 20_000, deadly...)
	if starts, err := m.supervise(100); starts > 5*len(deadly)+1 || err != nil {
		t.Errorf("it took %d starts: %v", starts, err)
	}
	m.wantConvicted(deadly...)
}

func TestAProgramThatDiesOnEveryElementIsStoppedAndLosesNone(t *testing.T) {
	m := newSlotModel(t, 100)
	healthy := m.call
	m.call = func(string) { panic(died{}) }
	for range 2 {
		if _, err := m.supervise(40); err == nil || !strings.Contains(err.Error(), "on 6 elements in a row") {
			t.Fatalf("the slot ended with %v", err)
		}
	}
	m.call = healthy
	_, err := m.supervise(1)
	m.must(err)
	m.wantConvicted()
}

func TestAnotherProgramTriesAnElementAgain(t *testing.T) {
	m := newSlotModel(t, 100, "50")
	_, _ = m.supervise(5)
	m.program, m.call = 2, func(string) {}
	_, err := m.supervise(1)
	m.must(err)
	m.wantConvicted()
}

func TestADeathWithoutAnyCallAcquits(t *testing.T) {
	// Whenever the process would make this call, or wait to, something else kills it.
	m := newSlotModel(t, 100, "50")
	m.noting = func(d wire.Deaths) {
		if d.Quiet != 0 {
			panic(died{})
		}
	}
	if starts, err := m.supervise(50); starts != 50 || err != nil || len(m.convicted) > 0 {
		t.Fatalf("after %d starts %q are convicted: %v", starts, m.convicted, err)
	}
}

func TestKillsAtRandomMomentsConvictNoElement(t *testing.T) {
	for seed := range uint64(100) {
		random, m := rand.New(rand.NewPCG(seed, 0)), newSlotModel(t, 60)
		kill := func(chance float64) {
			if random.Float64() < chance {
				panic(died{})
			}
		}
		m.call = func(string) { kill(0.03) }
		m.noting = func(d wire.Deaths) {
			if d.Quiet != 0 {
				kill(0.4) // It lasts as long as 15 calls.
			}
		}
		_, err := m.supervise(1000)
		m.must(err)
		m.wantConvicted()
	}
}

func TestWithConvictionsOffNoCallIsNoted(t *testing.T) {
	m := newSlotModel(t, 100, "50")
	m.deaths = -1
	if starts, _ := m.supervise(12); starts != 12 || m.notes != 12 {
		t.Fatalf("%d starts wrote %d notes", starts, m.notes)
	}
}

func TestAPlainDoFnThatKillsTheProcessEndsTheRunAndIsTriedAgain(t *testing.T) {
	m := newSlotModel(t, 100, "50")
	m.plain = true
	starts, err := m.supervise(20)
	if failed, ok := errors.AsType[*bundle.Error](err); starts != 6 || !ok || failed.Element != "50" || !failed.Skippable {
		t.Fatalf("start %d ended with %v", starts, err)
	}
	m.call = func(string) {}
	_, err = m.supervise(1)
	m.must(err)
	m.wantConvicted()
}

func TestCareEndsAfterATimeWithoutADeath(t *testing.T) {
	m := newSlotModel(t, 100, "50")
	_, _ = m.supervise(6)
	w, _ := m.open()
	w.Review(time.Now())
	if !w.Careful() {
		t.Fatal("the care has ended at once")
	}
	w.Review(time.Now().Add(2 * time.Hour))
	m.must(w.Release()(t.Context()))
	if next, _ := m.open(); w.Careful() || next.Careful() || m.changelog[wire.SuspectsKey] != nil {
		t.Fatal("the care goes on")
	}
}

func TestACallThatIsAloneWaitsForTheOthersAndTheyForIt(t *testing.T) {
	all := newTurns()
	var running, overlaps int
	var mu sync.Mutex
	work := func(weight int) {
		mu.Lock()
		running += weight
		if running > 100 {
			overlaps++
		}
		mu.Unlock()
		time.Sleep(50 * time.Microsecond)
		mu.Lock()
		running -= weight
		mu.Unlock()
	}
	var slots sync.WaitGroup
	for range 4 {
		slots.Go(func() {
			s := seat{turns: &all}
			for i := range 100 {
				if i%10 == 0 {
					s.take(t.Context(), time.Hour)
					work(100)
				} else {
					s.join(t.Context())
					work(1)
				}
			}
			s.vacate(true)
		})
	}
	slots.Wait()
	if overlaps > 0 {
		t.Fatalf("a call that was to be alone met another %d times", overlaps)
	}
}

func TestACallThatHangsHoldsTheOthersUpOnlyForAWhile(t *testing.T) {
	all := newTurns()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	(&seat{turns: &all}).join(ctx)
	(&seat{turns: &all}).take(ctx, time.Millisecond)
	(&seat{turns: &all}).join(ctx)
	if (&seat{turns: &all}).take(ctx, time.Millisecond) {
		t.Error("two calls are alone at once")
	}
	if ctx.Err() != nil {
		t.Fatal("they waited until the test gave up")
	}
}
