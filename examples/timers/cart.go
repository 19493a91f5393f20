package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
)

func init() {
	beam.RegisterType(reflect.TypeFor[action]())
	beam.RegisterType(reflect.TypeFor[cartFn]())
}

// cartFn has one bag and one timer for each user.
type cartFn struct {
	Patience time.Duration
	Items    state.Bag[string]
	Idle     timers.EventTime
}

func newCartFn(patience time.Duration) *cartFn {
	return &cartFn{Patience: patience, Items: state.MakeBagState[string]("items"), Idle: timers.InEventTime("idle")}
}

// ProcessElement takes a user's actions to arrive in order. Beam requires that it has the same emitter as OnTimer.
func (f *cartFn) ProcessElement(at beam.EventTime, sp state.Provider, tp timers.Provider, _ string, a action, _ func(string)) error {
	if a.Pays {
		f.Idle.Clear(tp)
		return f.Items.Clear(sp)
	}
	// Setting a timer again moves it.
	f.Idle.Set(tp, at.ToTime().Add(f.Patience))
	return f.Items.Add(sp, a.Item)
}

func (f *cartFn) OnTimer(at beam.EventTime, sp state.Provider, _ timers.Provider, user string, _ timers.Context, emit func(string)) error {
	items, _, err := f.Items.Read(sp)
	if err != nil {
		return err
	}
	slices.Sort(items)
	emit(fmt.Sprintf("%s %s abandoned: %s", at.ToTime().UTC().Format("15:04"), user, strings.Join(items, ", ")))
	return f.Items.Clear(sp)
}
