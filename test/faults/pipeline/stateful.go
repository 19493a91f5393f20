package pipeline

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir/kafkaio"
)

// balanceFn reports an account's balance at the end of each second in which it
// had an event. The balance lasts for the whole run, so every later report shows a slip.
type balanceFn struct {
	Pending state.Bag[event]
	Balance state.Value[int64]
	Close   timers.EventTime
}

func newBalanceFn() *balanceFn {
	return &balanceFn{state.MakeBagState[event]("pending"), state.MakeValueState[int64]("balance"), timers.InEventTime("close")}
}

func (f *balanceFn) ProcessElement(sp state.Provider, tp timers.Provider, _ int64, e event, _ func(kafkaio.Record)) error {
	last := e.At/1000*1000 + 999
	f.Close.Set(tp, time.UnixMilli(last), timers.WithTag(strconv.FormatInt(last, 10)))
	return f.Pending.Add(sp, e)
}

func (f *balanceFn) OnTimer(at beam.EventTime, sp state.Provider, _ timers.Provider, account int64, _ timers.Context, emit func(kafkaio.Record)) error {
	pending, _, pendingErr := f.Pending.Read(sp)
	balance, _, balanceErr := f.Balance.Read(sp)
	err := errors.Join(pendingErr, balanceErr, f.Pending.Clear(sp))
	for _, e := range pending {
		if e.At <= at.Milliseconds() {
			balance += e.Amount
		} else {
			err = errors.Join(err, f.Pending.Add(sp, e))
		}
	}
	emit(record(fmt.Sprint(at.Milliseconds()-999, account), fmt.Sprint(balance)))
	return errors.Join(err, f.Balance.Write(sp, balance))
}

// alarmFn reports an event when the wall clock reaches its alarm, which takes no further input.
type alarmFn struct{ Ring timers.ProcessingTime }

func newAlarmFn() *alarmFn { return &alarmFn{timers.InProcessingTime("ring")} }

func (f *alarmFn) ProcessElement(at beam.EventTime, tp timers.Provider, _ int64, e event, _ func(kafkaio.Record)) {
	if e.Alarm != 0 {
		f.Ring.Set(tp, time.UnixMilli(e.Alarm), timers.WithTag(strconv.FormatInt(e.ID, 10)), timers.WithOutputTimestamp(at.ToTime()))
	}
}

func (f *alarmFn) OnTimer(_ timers.Provider, account int64, timer timers.Context, emit func(kafkaio.Record)) {
	emit(record(timer.Tag, fmt.Sprint(account)))
}
