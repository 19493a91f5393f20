package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// timed adds a stateful stage named "timed", with the timer families "event" and "clock", which obeys its elements' values:
//
//	event|clock TAG FIRE HOLD   sets a timer
//	clear TAG                   clears one in event time
//	add VALUE                   appends to a bag, and notes all that it has
//
// It notes a timer as "key family tag @time". The tag "chain" sets the tag "next" a millisecond later.
func (r *rig) timed(strategy window.Strategy) (in, out *plan.Stream) {
	in = r.edge("in", strategy)
	keyed := &plan.Keyed{Families: map[string]bool{"event": false, "clock": true}, TimerKey: text}
	out = r.stage("timed", &plan.Stage{Keyed: keyed}, in, func(c *call, e element.Windowed) {
		key, _ := cutText(e.Body)
		timer := element.Timer{Key: prefixed(key), Window: e.Windows[0]}
		var verb, word string
		_, _ = fmt.Sscan(valueOf(e), &verb, &word, &timer.Fire, &timer.Hold) // Only a timer has all four.
		timer.Tag = prefixed(word)
		switch verb {
		case "add":
			cell := bundle.Cell{ID: "bag", Key: timer.Key, Window: intervals.AppendWindow(nil, timer.Window)}
			must(r.t, c.Cells.Append(cell, prefixed(word)))
			r.note("%s has %s", key, texts(r.readAll(c.Cells.Read(cell))))
		case "clear":
			timer.Clear = true
			c.set("event", timer)
		default:
			c.set(verb, timer)
		}
	}, func(c *call, fired bundle.Timer) {
		timer, err := intervals.ParseTimer(text, fired.Data)
		must(r.t, err)
		key, tag := texts(timer.Key)[0], texts(timer.Tag)[0]
		r.note("%s %s %s @%d", key, fired.Family, tag, timer.Fire)
		if tag == "chain" {
			timer.Tag, timer.Fire, timer.Hold = prefixed("next"), timer.Fire+1, timer.Fire+1
			c.set(fired.Family, timer)
		}
	})
	return in, out
}

func (c *call) set(family string, t element.Timer) {
	const noFiring = 0x0f
	data := intervals.AppendWindow(element.AppendCount(slices.Concat(t.Key, t.Tag), 1), t.Window)
	if t.Clear {
		data = append(data, 1)
	} else {
		data = append(element.AppendTime(element.AppendTime(append(data, 0), t.Fire), t.Hold), noFiring)
	}
	c.result.Timers = append(c.result.Timers, bundle.Timer{Family: family, Data: data})
}

func TestEventTimeTimersFireInOrderOnceTheWatermarkHasPassed(t *testing.T) {
	for name, c := range map[string]struct {
		orders []string
		// fired is what the watermark 8 fires, and held where the step's watermark is while its input's is 4.
		fired []string
		held  window.Time
		late  int64
	}{
		"by time, not by when they were set":  {orders: []string{"event b 7 7", "event a 4 4"}, fired: []string{"k event a @4", "k event b @7"}, held: 4},
		"setting one again moves it":          {orders: []string{"event a 5 2", "event a 6 6"}, fired: []string{"k event a @6"}, held: 4},
		"setting it the same changes nothing": {orders: []string{"event a 5 2", "event a 5 2"}, fired: []string{"k event a @5"}, held: 2},
		"a cleared one lets go of its hold":   {orders: []string{"event a 5 2", "event b 6 3", "clear a"}, fired: []string{"k event b @6"}, held: 3},
		"clearing what is not set":            {orders: []string{"clear a"}, held: 4},
		"one that a timer sets takes its turn": {
			orders: []string{"event chain 4 4", "event z 7 7"}, fired: []string{"k event chain @4", "k event next @5", "k event z @7"}, held: 4,
		},
		"one beyond its window's expiry is dropped": {orders: []string{"event a 10 1"}, held: 4, late: 1},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(_ *testing.T, r *rig) {
				in, out := r.timed(window.Strategy{Fn: tens})
				r.start()
				for _, order := range c.orders {
					r.send(in, 1, "k", order)
				}
				r.mark(in, 4)
				r.want()
				r.wantWatermark(out, c.held)
				r.mark(in, 8)
				r.want(c.fired...)
				r.wantWatermark(out, 8)
				r.wantCount(metric.LateDrops("timed"), c.late)
				r.wantNoData()
			})
		})
	}
}

func TestAProcessingTimeTimerKeepsItsWindowOpenUntilItFires(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in, out := r.timed(window.Strategy{Fn: tens})
		r.start()
		r.send(in, 1, "k", "clock a 500 500")
		r.mark(in, 50)
		r.wantWatermark(out, 9)
		r.wantWakeAt(500)
		r.setClock(499)
		r.want()
		r.setClock(500)
		r.want("k clock a @500")
		r.wantWatermark(out, 50)
		r.wantNoData()
	})
}

func TestProcessingTimeTimersWaitWhileSourcesArePaused(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		r.cfg.Slots = 2
		in, _ := r.timed(window.Strategy{Fn: tens})
		r.start()
		r.send(in, 1, "k", "clock a 500 1")
		r.hear(1, func(p *wire.Packer) { p.Congestion(true) })
		r.setClock(600)
		r.want()
		r.wantWakeAt(window.MaxTime)
		r.hear(1, func(p *wire.Packer) { p.Congestion(false) })
		r.want("k clock a @500")
	})
}

func TestUserStateBelongsToAKeyAndAWindowAndExpiresWithIt(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in, _ := r.timed(window.Strategy{Fn: tens, Lateness: 5})
		r.start()
		r.send(in, 1, "k", "add a")
		r.send(in, 1, "l", "add b")
		r.send(in, 11, "k", "add c")
		r.mark(in, 14)
		r.send(in, 2, "k", "add d")
		r.want("k has [a]", "l has [b]", "k has [c]", "k has [a d]")

		r.mark(in, 15)
		r.send(in, 3, "k", "add e")
		r.send(in, 12, "k", "add f")
		r.want("k has [c f]")
		r.wantCount(metric.LateDrops("timed"), 1)
		r.mark(in, 25)
		r.wantNoData()
	})
}
