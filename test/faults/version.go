package main

import (
	"context"
	"fmt"
	"slices"
)

// The faults that scale to three workers need a slot for each.
const (
	firstSlots  = 4
	fewestSlots = 3
	mostSlots   = 6
)

// Slots relay their watermarks if there are at least fewestRelaying.
const (
	fewestRelaying = 17
	mostRelaying   = 20
)

// version is what a deploy can change.
type version struct {
	slots   int
	revised bool
}

func (v version) relays() bool { return v.slots >= fewestRelaying }

// command has the flags that allow any migration, as if the last deploy had left them in place. So nothing but Weir keeps an old copy from undoing one.
func (v version) command(p program) (_ []string, err error) {
	binary, flags := p.binary, []string{fmt.Sprint("--weir_parallelism=", v.slots), "--weir_rescale"}
	if p.revised != nil {
		flags = append(flags, "--weir_drop_state=event.Words", "--weir_drop_state=event.Length")
	}
	if v.revised {
		binary, err = p.revised()
	}
	return slices.Concat([]string{binary}, p.flags, flags), err
}

// change chooses the version to deploy.
type change func(*job, context.Context) version

// otherSlots chooses as many as the stretch wants.
func otherSlots(j *job, _ context.Context) version {
	v, fewest, most := j.version, fewestSlots, mostSlots
	if j.wantsRelay {
		fewest, most = fewestRelaying, mostRelaying
	}
	for v == j.version {
		v.slots = fewest + j.random.IntN(most-fewest+1)
	}
	return v
}

func otherBuild(j *job, _ context.Context) version {
	return version{j.version.slots, !j.version.revised}
}

// anyChange is of the slots, the build or both.
func anyChange(j *job, ctx context.Context) version {
	rescaled, rebuilt := otherSlots(j, ctx), otherBuild(j, ctx)
	return []version{rescaled, rebuilt, {rescaled.slots, rebuilt.revised}}[j.random.IntN(3)]
}

// morePartitions needs both topics to grow.
func morePartitions(j *job, ctx context.Context) version {
	return version{max(j.partitionsOf(ctx, "state"), j.version.slots) + 1, j.version.revised}
}

// partitionsOf returns 0 if Kafka does not answer.
func (j *job) partitionsOf(ctx context.Context, topic string) int {
	return len(j.kafka.partitions(ctx, j.topic(topic)))
}
