package main

import (
	"context"
	"errors"

	"github.com/weirstream/weir/test/faults/check"
)

// events is the suite's own pipeline, which the driver's binary runs.
type events struct {
	feed   *feed
	output *watcher
}

func (e *events) kinds() []kind {
	return []kind{
		{"kill -9", 1, 45, (*job).killAtRandom},
		{"SIGSTOP", 1, 25, (*job).pauseAtRandom},
		{"SIGSTOP with only timers", 1, 10, e.pauseWithOnlyTimers},
		{"scaling 1, 3, 2, 1", 1, 8, e.rescale},
		{"deleted state directory", 1, 15, (*job).deleteState},
		{"killed broker", 1, 3, outage{newWorkers: 1}.inject},
		{"killed broker behind a balancer", 0, 2, outage{newWorkers: 1, hangsUp: true}.inject},
		{"lost commit reply", 1, 60, (*job).loseReply},
		{"lost commit reply, then kill -9", 0, 10, (*job).loseReplyAndDie},
		{"lost commit reply, in silence", 0, 2, (*job).loseReplyInSilence},
		{"open transaction, then a restart", 1, 8, withStandbys(0, (*job).takeOverThenRestart)},
		{"open transaction, then its commit", 1, 8, withStandbys(0, (*job).takeOverThenCommit)},
		{"open transaction, then its time-out", 0, 2, withStandbys(0, (*job).takeOverThenTimeOut)},
		{"kill -9 with a standby", 1, 15, withStandbys(1, (*job).killWithStandby)},
		{"kill -9 while warming", 1, 8, (*job).killWhileWarming},
		{"restore after compaction", 1, 5, (*job).compact},
		{"year-old event times", 1, 1, e.outliveRetention},
		{"leader change", 1, 5, (*job).moveLeaders},
		{"cut connections", 1, 10, (*job).cutConnections},
		{"deadly record", 1, 8, e.sendDeadly},
		{"call that hangs", 1, 8, e.sendHanging},
		{"outage of a service", 1, 8, e.takeServiceDown},
		{"rescale", 0, 12, deploy{change: otherSlots}.inject},
		{"rescale with unread inboxes", 1, 12, (*job).rescaleWithBacklog},
		{"changed structs", 0, 8, deploy{change: otherBuild}.inject},
		{"changed structs, and the rollback", 1, 4, (*job).deployAndRollBack},
		{"migration killed", 0, 12, interruption{anyChange, killMigration}.inject},
		{"migration killed in its transaction", 1, 10, interruption{anyChange, killInTransaction}.inject},
		{"migration killed after its commit", 0, 6, interruption{anyChange, killAfterCommit}.inject},
		{"migration killed between the topics", 0, 3, interruption{morePartitions, killWhileGrowing}.inject},
		{"migration's commit reply lost", 0, 4, deploy{change: anyChange, losesReply: true}.inject},
		{"migration frozen", 0, 8, (*job).freezeMigration},
		{"old copy woken in a migration", 0, 6, oldCopy{during: true}.inject},
		{"old copy woken after a migration", 0, 6, oldCopy{}.inject},
	}
}

func (e *events) prepare(ctx context.Context, j *job) (err error) {
	var outputs []string
	for _, name := range check.Outputs {
		outputs = append(outputs, j.topic(name))
	}
	// The input's timestamps are a year old. The outputs keep Kafka's retention of a week.
	err = errors.Join(j.kafka.createTopics(ctx, 1, nil, outputs...),
		j.kafka.createTopics(ctx, inputPartitions, map[string]*string{"retention.ms": new("-1")}, j.topic("events")))
	if err != nil {
		return err
	}
	e.feed, err = newFeed(j.kafka, j.topic("events"), j.dir, j.seed)
	if err != nil {
		return err
	}
	go e.feed.run(ctx)
	e.output, err = watch(ctx, j.kafka.brokers, j.app)
	return err
}

func (e *events) args(j *job) []string {
	return append([]string{"--mode=worker", "--down=" + j.downFile()}, e.feed.paths...)
}

func (e *events) progress() func() bool {
	id, _ := e.feed.position()
	return func() bool { return e.output.reached(id) }
}

func (e *events) resume() {
	e.feed.resume()
	e.feed.freeze(false)
}

func (e *events) finish(ctx context.Context, j *job) (check.Expectation, int, error) {
	written, err := e.feed.finish(ctx)
	if err != nil {
		return check.Expectation{}, 0, err
	}
	expected, err := check.ExpectOfEvents(ctx, j.kafka.brokers, j.app, e.feed.paths)
	return expected, written, err
}
