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
	took             time.Duration
}

// tally has a count for each kind.
type tally map[string]count

func (t tally) all() (sum count) {
	for _, n := range t {
		sum = count{sum.happened + n.happened, sum.missed + n.missed, sum.took + n.took}
	}
	return sum
}

func (t tally) String() string {
	const row = "%-36s %8v %7v %8v\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "fault", "happened", "missed", "took")
	add := func(name string, n count) {
		fmt.Fprintf(&text, row, name, n.happened, n.missed, n.took.Round(time.Second))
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
	for i, k := range order {
		started := time.Now()
		if err := j.injectUntilSeen(ctx, k, done); err != nil {
			return err
		}
		log.Printf("%d/%d %s (%.1f s)", i+1, len(order), k.name, time.Since(started).Seconds())
	}
	return nil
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
			return nil
		}
	}
}

// sleepUpTo waits for a random time.
func (j *job) sleepUpTo(ctx context.Context, most time.Duration) error {
	return sleep(ctx, time.Duration(j.random.Int64N(int64(most))))
}
