package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

const (
	// Only payments before this second set the timers of accounts and alarms. A later
	// payment would set a timer again, and so hide that an upgrade had lost it.
	openingEnd = 60
	// statementSecond comes after every payment.
	statementSecond = 200
	reminderSeconds = 45
)

func init() {
	beam.RegisterType(reflect.TypeFor[accountFn]())
	beam.RegisterType(reflect.TypeFor[alarmFn]())
	beam.RegisterType(reflect.TypeFor[holdFn]())
	beam.RegisterFunction(add)
}

func add(a, b int) int { return a + b }

// accountFn keeps a user's payments in each kind of state, and reports them all at statementSecond.
type accountFn struct {
	First     state.Value[kafkaio.Record]
	Entries   state.Bag[entry]
	PerMinute state.Map[int, int]
	Amounts   state.Set[int]
	Total     state.Combining[int, int, int]
	Statement timers.EventTime
	Reminder  timers.EventTime
}

func newAccountFn() *accountFn {
	return &accountFn{
		First:     state.MakeValueState[kafkaio.Record]("first"),
		Entries:   state.MakeBagState[entry]("entries"),
		PerMinute: state.MakeMapState[int, int]("perMinute"),
		Amounts:   state.MakeSetState[int]("amounts"),
		Total:     state.MakeCombiningState[int, int, int]("total", add),
		Statement: timers.InEventTime("statement"),
		Reminder:  timers.InEventTime("reminder"),
	}
}

func (f *accountFn) ProcessElement(sp state.Provider, tp timers.Provider, _ string, p payment, _ func(string)) error {
	if p.Second < openingEnd {
		f.Statement.Set(tp, time.Unix(statementSecond, 0))
		f.Reminder.Set(tp, time.Unix(int64(p.Second+reminderSeconds), 0), timers.WithTag(strconv.Itoa(p.Second)))
	}
	first, found, firstErr := f.First.Read(sp)
	if !found || p.Source.Offset < first.Offset {
		first = p.Source
	}
	count, _, countErr := f.PerMinute.Get(sp, p.Second/60)
	return errors.Join(firstErr, countErr,
		f.First.Write(sp, first),
		f.Entries.Add(sp, entry{Key: p.Second, Value: money(p.Amount)}),
		f.PerMinute.Put(sp, p.Second/60, count+1),
		f.Amounts.Add(sp, p.Amount),
		f.Total.Add(sp, p.Amount))
}

func (f *accountFn) OnTimer(at beam.EventTime, sp state.Provider, _ timers.Provider, user string, timer timers.Context, emit func(string)) error {
	if timer.Family == f.Reminder.Family {
		emit(fmt.Sprintf("reminder %s %s: %d", user, timer.Tag, at.ToTime().Unix()))
		return nil
	}
	first, _, firstErr := f.First.Read(sp)
	entries, _, entriesErr := f.Entries.Read(sp)
	amounts, _, amountsErr := f.Amounts.Keys(sp)
	total, _, totalErr := f.Total.Read(sp)
	minutes, _, minutesErr := f.PerMinute.Keys(sp)
	perMinute := map[int]int{}
	for _, minute := range minutes {
		count, _, err := f.PerMinute.Get(sp, minute)
		perMinute[minute], minutesErr = count, errors.Join(minutesErr, err)
	}
	emit(fmt.Sprintf("value %s: %s", user, recordText(first)))
	emit(fmt.Sprintf("bag %s: %v", user, sorted(entries, entryText)))
	emit(fmt.Sprintf("map %s: %v", user, perMinute))
	emit(fmt.Sprintf("set %s: %v", user, slices.Sorted(slices.Values(amounts))))
	emit(fmt.Sprintf("combining %s: %d", user, total))
	return errors.Join(firstErr, entriesErr, amountsErr, totalErr, minutesErr)
}

// alarmFn reports a user who has paid an amount of 0. Its processing-time timer sets itself
// again until then, so the timer is pending at a stop whatever the wall clock says.
type alarmFn struct {
	PaidZero state.Value[bool]
	Check    timers.ProcessingTime
	// NextYear fires only if its time is misread.
	NextYear timers.ProcessingTime
}

func newAlarmFn() *alarmFn {
	return &alarmFn{state.MakeValueState[bool]("paidZero"), timers.InProcessingTime("check"), timers.InProcessingTime("nextYear")}
}

func (f *alarmFn) checkSoon(tp timers.Provider) { f.Check.Set(tp, time.Now().Add(time.Second)) }

func (f *alarmFn) ProcessElement(sp state.Provider, tp timers.Provider, _ string, p payment, _ func(string)) error {
	if p.Second < openingEnd {
		f.checkSoon(tp)
		f.NextYear.Set(tp, time.Now().AddDate(1, 0, 0))
	}
	if p.Amount == 0 {
		return f.PaidZero.Write(sp, true)
	}
	return nil
}

func (f *alarmFn) OnTimer(sp state.Provider, tp timers.Provider, user string, timer timers.Context, emit func(string)) error {
	paidZero, _, err := f.PaidZero.Read(sp)
	if paidZero || timer.Family == f.NextYear.Family {
		emit(fmt.Sprintf("alarm %s: %s", user, timer.Family))
	} else {
		f.checkSoon(tp)
	}
	return err
}

// holdFn keeps a step's failures in state until statementSecond.
type holdFn struct {
	Failures state.Bag[weir.Failure]
	Release  timers.EventTime
}

func newHoldFn() *holdFn {
	return &holdFn{state.MakeBagState[weir.Failure]("failures"), timers.InEventTime("release")}
}

func (f *holdFn) ProcessElement(sp state.Provider, tp timers.Provider, _ string, failure weir.Failure, _ func(string)) error {
	f.Release.Set(tp, time.Unix(statementSecond, 0))
	return f.Failures.Add(sp, failure)
}

func (f *holdFn) OnTimer(sp state.Provider, _ timers.Provider, step string, _ timers.Context, emit func(string)) error {
	failures, _, err := f.Failures.Read(sp)
	emit(fmt.Sprintf("held %s: %v", step, sorted(failures, failureText)))
	return err
}
