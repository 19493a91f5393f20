package monitor

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// twoCopies returns processes a and b, each with one of two slots.
func twoCopies(t *testing.T) (a, b *merged) {
	a, b = newProcess(t, Run{Self: "a", Plan: mergedPlan(true)}, 2, 0), newProcess(t, Run{Self: "b", Plan: mergedPlan(true)}, 2, 1)
	for _, m := range []*merged{a, b} {
		m.slot.Restored(engine.Tally{Metrics: metric.Set{}}, m.place, 0)
	}
	return a, b
}

// tell passes a round of bulletins, through their stored form.
func (m *merged) tell(t *testing.T, to *merged) {
	for _, b := range append(m.TakeNews(), m.OwnNews(time.Second)) {
		heard, ok := wire.ParseBulletin(b.Encode())
		if !ok {
			t.Fatalf("cannot read %s", b.Encode())
		}
		to.Hear(heard, to.now)
	}
}

func (m *merged) surveyOwners(owners ...string) {
	survey := &Survey{At: m.now, Next: m.now.Add(2 * time.Second)}
	for _, owner := range owners {
		survey.Slots = append(survey.Slots, SurveyedSlot{Owner: owner, InboxLag: new(int64)})
	}
	m.Surveyed(survey, nil)
}

func failuresOf(step string, count int64) metric.Set {
	return metric.Set{{Kind: metric.Counter, Step: step, Namespace: witness.FailuresNamespace, Name: step}: {Sum: count}}
}

func TestTheStatusIsTheWholeApplicationsAndTheOwnStatusIsNot(t *testing.T) {
	a, b := twoCopies(t)
	if s := a.Status(a.now); !slices.Equal(s.Uncounted, []int{1}) || !slices.Equal(s.Unheard, []int{1}) || s.Slots[1].State != Unknown {
		t.Errorf("before any news, %v are uncounted and %v unheard, and the other slot is %s", s.Uncounted, s.Unheard, s.Slots[1].State)
	}
	b.slot.Saw(witness.Failure{Transform: "Merge", Message: "refused", At: b.now})
	b.commit(engine.Tally{Metrics: failuresOf("Merge", 980)})
	for range 6 {
		b.pass(1, 1500)
		b.tell(t, a)
		a.pass(1, 10)
	}
	s := a.Status(a.now)
	got := fmt.Sprintln(s.Steps[0].Records, s.Steps[0].Rate, s.History[5].Rate, s.Steps[2].Failures, s.Steps[2].Recent[0].Message, s.Uncounted, s.Unheard, s.Slots[1].State)
	if want := "9060 1510 1510 980 refused [] [] running\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if own := a.OwnStatus(a.now); own.Steps[0].Records != 60 || own.Steps[2].Failures != 0 {
		t.Errorf("the process's own steps are %+v", own.Steps)
	}
}

func TestNewsOfAnOvertakenOwnerOrOfAnotherApplicationIsIgnored(t *testing.T) {
	a, b := twoCopies(t)
	b.pass(1, 5)
	stale := b.TakeNews()[0]
	b.pass(1, 5)
	b.tell(t, a)
	a.Hear(stale, a.now)

	earlier, rescaled := stale, stale
	earlier.State, earlier.Slot = "another", &wire.SlotNews{Slot: 1, Slots: 2, Offset: 1000}
	rescaled.Slot = &wire.SlotNews{Slot: 1, Slots: 3, Offset: 1000}
	a.Hear(earlier, a.now)
	a.Hear(rescaled, a.now)
	if got := a.Status(a.now).Steps[0].Records; got != 10 {
		t.Errorf("the other slot has %d records, want 10", got)
	}
}

func TestACopyThatGoesSilentKeepsItsCountsAndLosesItsRates(t *testing.T) {
	a, b := twoCopies(t)
	a.pass(10, 0)
	b.pass(5, 100)
	b.tell(t, a)
	a.pass(5, 0)
	a.surveyOwners("a", "b")
	if state := a.Status(a.now).Slots[1].State; state != Unknown {
		t.Errorf("to a process that does not even hear itself the slot is %s", state)
	}
	a.tell(t, a)
	s := a.Status(a.now)
	if s.Slots[1].State != Silent || s.Steps[0].Records != 500 || s.Steps[0].Rate != 0 || !s.History[len(s.History)-1].Partial || len(s.Uncounted) != 1 {
		t.Errorf("the silent slot is %+v, its source %+v, and %v are uncounted", s.Slots[1], s.Steps[0], s.Uncounted)
	}

	// Whoever cannot listen does not know who is silent.
	a.Sharing(errors.New("access is denied"), a.now)
	if s := a.Status(a.now); s.Slots[1].State != Unknown || !slices.Equal(s.Uncounted, []int{1}) {
		t.Errorf("to a deaf process the slot is %s, and %v are uncounted", s.Slots[1].State, s.Uncounted)
	}
}

func TestTheErrorOfAnotherCopyIsShownForAWhile(t *testing.T) {
	a, b := twoCopies(t)
	b.End(false, errors.New("out of cheese"), b.now)
	b.tell(t, a)
	if s := a.Status(a.now); len(s.Copies) != 2 || s.Copies[1].Error != "out of cheese" || s.Slots[1].State == Working {
		t.Errorf("the copies are %+v, and the slots %+v", s.Copies, s.Slots)
	}
	a.pass(301, 0)
	if copies := a.Status(a.now).Copies; len(copies) != 1 {
		t.Errorf("five minutes later the copies are %+v", copies)
	}
}

func TestALagIsUnknownOnceItsSurveyIsOldOrLacksAPart(t *testing.T) {
	a, _ := twoCopies(t)
	for want, spoil := range map[string]func(){
		"":                        func() {},
		"Kafka is slow to answer": func() { a.pass(7, 0) },
		"Kafka cannot be reached": func() { a.CutOff(a.now, errors.New("refused")) },
		"access is denied":        func() { a.Surveyed(nil, errors.New("access is denied")) },

		"slot 1 has not committed yet":                        func() { a.kafka.survey.Slots[1].InboxLag = nil },
		"the partitions of topic refunds cannot be listed":    func() { a.kafka.survey.Unlisted = []string{"refunds"} },
		"no position is known in partition 0 of topic orders": func() { a.kafka.survey.Sources[0].Lag = nil },
	} {
		a.Reconnected(a.now)
		a.surveyOwners("a", "b")
		a.kafka.survey.Sources = []SurveyedSource{{Source: Source{Topic: "orders", Lag: new(int64(7))}}}
		spoil()
		a.pass(1, 0)
		s := a.Status(a.now)
		if lag := s.History[len(s.History)-1].Lag; s.LagUnknown != want || (lag != nil) != (want == "") || lag != nil && *lag != 7 {
			t.Errorf("the lag is %v, for the reason %q; want the reason %q", lag, s.LagUnknown, want)
		}
	}
}

func TestTheLagOnAnotherClusterComesFromTheSlotsPosition(t *testing.T) {
	a, b := twoCopies(t)
	b.read([]wire.PartitionProgress{{Number: 2, Position: 40}}, nil)
	b.tell(t, a)
	a.surveyOwners("a", "b")
	a.kafka.survey.Sources = []SurveyedSource{{Source{Topic: "orders", Partition: 2, Slot: 1}, 100}}
	if lag := a.Status(a.now).Sources[0].Lag; lag == nil || *lag != 60 {
		t.Errorf("the lag is %v, want 60", lag)
	}
}
