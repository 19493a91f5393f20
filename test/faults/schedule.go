package main

import (
	"context"
	"errors"
	"fmt"
	"log"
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

var kinds = []kind{
	{"kill -9", 1, 45, (*job).killAtRandom},
	{"SIGSTOP", 1, 25, (*job).pauseAtRandom},
	{"SIGSTOP with only timers", 1, 10, (*job).pauseWithOnlyTimers},
	{"scaling 1, 3, 2, 1", 1, 8, (*job).rescale},
	{"deleted state directory", 1, 15, (*job).deleteState},
	{"killed broker", 1, 3, outage{newWorkers: 1}.inject},
	{"killed broker behind a balancer", 0, 2, outage{newWorkers: 1, hangsUp: true}.inject},
	{"lost commit reply", 1, 60, (*job).loseReply},
	{"lost commit reply, then kill -9", 0, 10, (*job).loseReplyAndDie},
	{"lost commit reply, in silence", 0, 2, (*job).loseReplyInSilence},
	{"open transaction, then a restart", 1, 8, (*job).takeOverThenRestart},
	{"open transaction, then its commit", 1, 8, (*job).takeOverThenCommit},
	{"open transaction, then its time-out", 0, 2, (*job).takeOverThenTimeOut},
	{"restore after compaction", 1, 5, (*job).compact},
	{"year-old event times", 1, 1, (*job).outliveRetention},
	{"leader change", 1, 5, (*job).moveLeaders},
	{"cut connections", 1, 10, (*job).cutConnections},
	{"deadly record", 1, 8, (*job).sendDeadly},
	{"call that hangs", 1, 8, (*job).sendHanging},
	{"outage of a service", 1, 8, (*job).takeServiceDown},
}

// tally has, by kind, the faults that were seen to happen and the attempts that were not.
type tally map[string]struct{ happened, missed int }

func (t tally) String() string {
	const row = "%-36s %8v %7v\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "fault", "happened", "missed")
	happened, missed := 0, 0
	for _, k := range kinds {
		if n, ok := t[k.name]; ok {
			fmt.Fprintf(&text, row, k.name, n.happened, n.missed)
			happened, missed = happened+n.happened, missed+n.missed
		}
	}
	fmt.Fprintf(&text, row, "all", happened, missed)
	return text.String()
}

func (j *job) injectAll(ctx context.Context, count func(kind) int, done tally) error {
	var order []kind
	for _, k := range kinds {
		for i := 0; j.only.MatchString(k.name) && i < count(k)**repeat; i++ {
			order = append(order, k)
		}
	}
	if len(order) == 0 {
		return errors.New("no kind of fault is selected")
	}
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
	n := done[k.name]
	defer func() { done[k.name] = n }()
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
