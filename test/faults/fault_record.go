package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/test/faults/pipeline"
)

// mostDeaths is what one deadly record may cost, by default.
const mostDeaths = 5

// sendDeadly writes an event that kills whichever worker charges it, and restarts those as a supervisor would, at times without their state.
func (e *events) sendDeadly(j *job, ctx context.Context) error {
	j.mayDie.Store(true)
	defer j.mayDie.Store(false)
	id, deaths := e.feed.writeAmount([]int64{pipeline.Exits, pipeline.Overflows}[j.random.IntN(2)]), 0
	var failure error
	err := await(ctx, "the deadly record's dead letter", stallLimit, func() bool {
		for _, w := range slices.Clone(j.workers) {
			if w.ended() {
				deaths++
				failure = errors.Join(failure, j.replace(w, j.random.IntN(2) == 0))
			}
		}
		return failure != nil || e.output.hasLetter(id)
	})
	if err = errors.Join(err, failure); err == nil && (deaths == 0 || deaths > mostDeaths) {
		err = fmt.Errorf("the record became a dead letter after %d deaths", deaths)
	}
	return err
}

// replace starts a worker in the place of one that has died.
func (j *job) replace(w *worker, withoutState bool) error {
	j.workers = j.others(w)
	if withoutState {
		if err := os.RemoveAll(j.stateDir(w.name)); err != nil {
			return err
		}
	}
	_, err := j.startAs(w.name)
	return err
}

// sendHanging writes an event whose call outlasts its time limit, and at times ends a worker meanwhile.
func (e *events) sendHanging(j *job, ctx context.Context) error {
	id := e.feed.writeAmount(pipeline.Hangs)
	if j.random.IntN(2) == 0 {
		if err := errors.Join(j.sleepUpTo(ctx, sessionTimeout/2), j.endAny(ctx)); err != nil {
			return err
		}
	}
	return await(ctx, "the hanging record's dead letter", stallLimit, func() bool { return e.output.hasLetter(id) })
}

func (j *job) endAny(ctx context.Context) error {
	return j.end(ctx, j.victim(ctx), []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[j.random.IntN(2)])
}

// downFile exists while the service that the pipeline calls is down.
func (j *job) downFile() string { return filepath.Join(j.dir, "service-is-down") }

// takeServiceDown moves paused slots to another worker, and sees the events that need no service go on.
func (e *events) takeServiceDown(j *job, ctx context.Context) (err error) {
	if err := os.WriteFile(j.downFile(), nil, 0o600); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Remove(j.downFile())) }()
	readers := min(j.version.slots, inputPartitions)
	if err := awaitEvidence(ctx, "every slot that reads the topic to pause", func() bool { return j.pausedSlots(ctx) == readers }); err != nil {
		return err
	}
	if err := j.endAny(ctx); err != nil {
		return err
	}
	if err := j.awaitOwners(ctx, j.workers...); err != nil {
		return err
	}
	id, _ := e.feed.position()
	return await(ctx, "new output from the files", stallLimit, func() bool { return e.output.filesReached(id) })
}

// pausedSlots counts those whose last commit says that a step is paused for an outage.
func (j *job) pausedSlots(ctx context.Context) (count int) {
	offsets, _ := j.kafka.admin.FetchOffsets(ctx, j.app) // None is paused if Kafka does not answer.
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.Topic == j.topic("shuffle") && strings.Contains(o.Metadata, `"outage":true`) {
			count++
		}
	})
	return count
}
