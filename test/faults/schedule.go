package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"
)

// kind is a kind of fault. Its function returns nil only if it has seen the fault happen.
type kind struct {
	name string
	// short and long are its numbers in the two runs.
	short, long int
	inject      func(*job, context.Context) error
}

// count is the faults that were seen to happen, the attempts that were not, and the time of both with their recovery.
type count struct {
	happened, missed int
	// relaying counts those that happened to slots which relayed, and atHub those of them whose victim had the hub.
	relaying, atHub int
	took            time.Duration
}

// tally has a count for each kind.
type tally map[string]count

func (t tally) all() (sum count) {
	for _, n := range t {
		sum = count{sum.happened + n.happened, sum.missed + n.missed, sum.relaying + n.relaying, sum.atHub + n.atHub, sum.took + n.took}
	}
	return sum
}

func (t tally) String() string {
	const row = "%-36s %8v %7v %9v %11v %8v\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "fault", "happened", "missed", "relaying", "at the hub", "took")
	add := func(name string, n count) {
		fmt.Fprintf(&text, row, name, n.happened, n.missed, n.relaying, n.atHub, n.took.Round(time.Second))
	}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		add(name, t[name])
	}
	add("all", t.all())
	return text.String()
}

// choose returns each selected kind as often as it is to be injected.
func (s *suite) choose(of subject, number func(kind) int) (chosen []kind) {
	for _, k := range of.kinds() {
		for i := 0; s.only.MatchString(k.name) && i < number(k)**repeat; i++ {
			chosen = append(chosen, k)
		}
	}
	return chosen
}

func (j *job) injectAll(ctx context.Context, order []kind, done tally) error {
	j.random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	crossed := 0
	for i := 0; i < len(order); {
		j.wantsRelay = relaysAt(i, len(order))
		k := order[i]
		if j.version.relays() == j.wantsRelay {
			i++
		} else {
			k = crossings[crossed%len(crossings)]
			crossed++
		}
		started, slots := time.Now(), j.version.slots
		if err := j.injectUntilSeen(ctx, k, done); err != nil {
			return err
		}
		log.Printf("%d/%d %s, with %d slots (%.1f s)", i, len(order), k.name, slots, time.Since(started).Seconds())
	}
	return nil
}

// relaysAt cuts a run of n faults into an even number of stretches, of which every second has slots that relay.
// A run of only a few faults has none, or it would spend its time on rescales.
func relaysAt(fault, n int) bool {
	stretches := 2 + 2*(n/80)
	return n >= 12 && fault*stretches/n%2 == 1
}

// crossings take turns to lead from one stretch to the next. After one that has gone back, the next one tries.
var crossings = []kind{
	{name: "rescale across 16 slots", inject: (*job).rescaleWithBacklog},
	{name: "rescale across 16 slots", inject: (*job).rescaleWithBacklog},
	{name: "rescale across 16 slots, killed", inject: interruption{otherSlots, killInTransaction}.inject},
}

const attempts = 6

// injectUntilSeen injects a fault until it has been seen to happen, and waits for the recovery from each attempt.
func (j *job) injectUntilSeen(ctx context.Context, k kind, done tally) error {
	n, started := done[k.name], time.Now()
	defer func() {
		n.took += time.Since(started)
		done[k.name] = n
	}()
	for j.attempt = 1; ; j.attempt++ {
		relayed := j.version.relays()
		j.struckHub = false
		err := j.sleepUpTo(ctx, 300*time.Millisecond)
		if err == nil {
			err = k.inject(j, ctx)
		}
		miss := errors.Is(err, errMissed) && j.attempt < attempts
		if miss {
			log.Printf("%s: %v", k.name, err)
			n.missed++
		}
		if err == nil || miss {
			err = j.settle(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", k.name, err)
		}
		if !miss {
			n.happened++
			if relayed {
				n.relaying++
			}
			if j.struckHub {
				n.atHub++
			}
			return nil
		}
	}
}

// sleepUpTo waits for a random time.
func (j *job) sleepUpTo(ctx context.Context, most time.Duration) error {
	return sleep(ctx, time.Duration(j.random.Int64N(int64(most))))
}
