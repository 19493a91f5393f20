package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/pipeline"
)

// A lane is a partition of the input topic, or a file. Event n is in lane n mod lanes.
const (
	inputPartitions = 4
	files           = 2
	lanes           = inputPartitions + files

	tick          = 50 * time.Millisecond
	eventsPerTick = 2 * lanes
	accounts      = 40
	// rareAccounts change so seldom that after a compaction their state is only in its oldest part.
	rareAccounts = 2000
)

// feed writes the seeded input, with event times that start a year ago and keep pace with the clock.
type feed struct {
	paths  []string
	topic  string
	client *kgo.Client
	files  []*os.File

	mu     sync.Mutex
	random *rand.Rand
	next   int64 // id
	now    int64 // in event time
	// paused stops the events, and frozen only their time.
	paused, frozen bool
	err            error
}

func newFeed(c *cluster, topic, dir string, seed uint64) (f *feed, err error) {
	f = &feed{topic: topic, random: rand.New(rand.NewPCG(seed, 1)), now: time.Now().AddDate(-1, 0, 0).UnixMilli()}
	for i := range files {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint("input-", i)))
		if err != nil {
			return nil, err
		}
		f.files, f.paths = append(f.files, file), append(f.paths, file.Name())
	}
	f.client, err = c.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(1<<20), kgo.UnknownTopicRetries(-1))
	return f, err
}

func (f *feed) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		f.mu.Lock()
		if !f.paused {
			if !f.frozen {
				f.now += tick.Milliseconds()
			}
			for range eventsPerTick {
				f.writeRandom()
			}
		}
		f.mu.Unlock()
	}
}

func (f *feed) writeRandom() {
	account, amount, at, alarm := f.random.Int64N(accounts), 1+f.random.Int64N(100), f.now, int64(0)
	if f.random.IntN(10) == 0 {
		account = f.random.Int64N(rareAccounts)
	}
	if f.random.IntN(20) == 0 {
		alarm = time.Now().UnixMilli() + f.random.Int64N(400)
	}
	if f.next%lanes < inputPartitions {
		at -= f.random.Int64N(200)
		switch f.random.IntN(40) {
		case 0:
			f.write("is no event", at)
			return
		case 1:
			amount = -amount
		case 2:
			amount = 0
		}
	}
	f.write(fmt.Sprint(account, amount, at, alarm), at)
}

func (f *feed) write(fields string, at int64) {
	id, lane := fmt.Sprint(f.next), f.next%lanes
	f.next++
	if lane >= inputPartitions {
		_, err := fmt.Fprintf(f.files[lane-inputPartitions], "%-*s\n", pipeline.LineSize-1, id+" "+fields)
		f.err = errors.Join(f.err, err)
		return
	}
	r := &kgo.Record{Topic: f.topic, Partition: int32(lane), Key: []byte(id), Value: []byte(id + " " + fields), Timestamp: time.UnixMilli(at)}
	// A record that fails is missing from the count that the checker's is compared with.
	f.client.Produce(context.Background(), r, nil)
}

// writeAmount writes an event to the topic, and returns its id.
func (f *feed) writeAmount(amount int64) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.next%lanes >= inputPartitions {
		f.writeRandom()
	}
	f.write(fmt.Sprint(0, amount, f.now, 0), f.now)
	return f.next - 1
}

// position returns the id and the time of the next event.
func (f *feed) position() (id, at int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.next, f.now
}

func (f *feed) freeze(frozen bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frozen = frozen
}

// setAlarmsAndPause sets an alarm for so many accounts that each slot has some, and then stops the input. The
// files' source rests until the alarms are due. It returns an id that the last event of each lane has reached.
func (f *feed) setAlarmsAndPause(alarm time.Time, slots int) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused = true
	for account := range max(accounts, 10*slots) {
		f.write(fmt.Sprint(account, 1, f.now, alarm.UnixMilli()), f.now)
	}
	last := f.next - lanes
	for range lanes {
		f.write(fmt.Sprint(0, 0, f.now, alarm.UnixMilli()), f.now)
	}
	return last
}

func (f *feed) resume() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused = false
}

// finish closes every window, and returns the number of lines written.
func (f *feed) finish(ctx context.Context) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.client.Close()
	f.paused, f.now = true, f.now+time.Hour.Milliseconds()
	for range lanes {
		f.write(fmt.Sprint(0, 0, f.now, 0), f.now)
	}
	for _, file := range f.files {
		f.err = errors.Join(f.err, file.Close())
	}
	return int(f.next), errors.Join(f.err, f.client.Flush(ctx))
}
