//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Every trafficTick, each of the first probeAccounts gets a payment, and so do randomAccounts others.
// The probes are enough for every way from an input partition to a slot or task to have some.
const (
	probeAccounts  = 16
	randomAccounts = 24
	trafficTick    = 20 * time.Millisecond
)

// payment is of 1, so an account's totals count its payments.
func payment(account int64) []byte { return joined(0, account, 1) }

// traffic is the steady input of a hand-over, and the reader of its totals.
type traffic struct {
	producer, consumer *kgo.Client
	stopSending        context.CancelFunc
	sending, reading   sync.WaitGroup

	mu sync.Mutex
	// sent and seen count, by account, the payments after the first.
	sent, seen []int32
	lastSeen   [probeAccounts]time.Time
	longest    time.Duration
	err        error
}

// startTraffic creates the topics, writes each account's first payment, and goes on with more.
func startTraffic(ctx context.Context, t *trial) (_ *traffic, err error) {
	accounts := t.feed[0].events
	f := &traffic{sent: make([]int32, accounts), seen: make([]int32, accounts)}
	if err := t.site.broker.createTopics(ctx, partitions, nil, t.topic(inputTopic), t.topic(resultsTopic)); err != nil {
		return nil, err
	}
	if f.producer, err = t.producer(); err != nil {
		return nil, err
	}
	if err = t.write(ctx, f.producer, &t.feed[0], nil); err == nil {
		f.consumer, err = t.site.broker.connect(kgo.ConsumeTopics(t.topic(resultsTopic)), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if err != nil {
		f.producer.Close()
		return nil, err
	}
	var sending context.Context
	sending, f.stopSending = context.WithCancel(ctx)
	f.sending.Go(func() { f.send(sending, t.topic(inputTopic)) })
	f.reading.Go(func() { f.read(ctx) })
	return f, nil
}

func (f *traffic) send(ctx context.Context, topic string) {
	random, ticker := newRandom(), time.NewTicker(trafficTick)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		for n := range probeAccounts + randomAccounts {
			account := n
			if n >= probeAccounts {
				account = random.IntN(len(f.sent))
			}
			f.mu.Lock()
			f.sent[account]++
			f.mu.Unlock()
			r := &kgo.Record{Topic: topic, Partition: int32(account % partitions), Value: payment(int64(account))}
			f.producer.Produce(context.WithoutCancel(ctx), r, func(_ *kgo.Record, err error) { f.fail(err) })
		}
	}
}

func (f *traffic) read(ctx context.Context) {
	for {
		fetches := f.consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			f.fail(err)
			return
		}
		now := time.Now()
		for r := range fetches.RecordsAll() {
			f.fail(f.enter(r, now))
		}
	}
}

func (f *traffic) enter(r *kgo.Record, now time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	account, err := strconv.Atoi(string(r.Key))
	if err != nil || account < 0 || account >= len(f.seen) {
		return fmt.Errorf("the output has a total for %q", r.Key)
	}
	f.seen[account]++
	if want := strconv.Itoa(int(f.seen[account]) + 1); string(r.Value) != want || f.seen[account] > f.sent[account] {
		return fmt.Errorf("account %d has had %d payments, and its total after payment %s is %q", account, f.sent[account]+1, want, r.Value)
	}
	if account < probeAccounts {
		f.longest, f.lastSeen[account] = max(f.longest, now.Sub(f.lastSeen[account])), now
	}
	return nil
}

func (f *traffic) fail(err error) {
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.err = cmp.Or(f.err, err)
	}
}

func (f *traffic) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// takeGap returns the longest that a probe has gone without a total since the last call.
func (f *traffic) takeGap() (longest time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	longest, f.longest = f.longest, 0
	for _, last := range f.lastSeen {
		longest = max(longest, time.Since(last))
	}
	return longest
}

// mark returns a function that reports whether every probe has the total of a payment that is not sent yet.
func (f *traffic) mark() func() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	sent := slices.Clone(f.sent[:probeAccounts])
	return func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		for account, n := range sent {
			if f.seen[account] <= n {
				return false
			}
		}
		return true
	}
}

// finish ends the input, and waits for the total of every payment.
func (f *traffic) finish(ctx context.Context) error {
	f.stopSending()
	f.sending.Wait()
	for deadline := time.Now().Add(stallLimit); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		f.mu.Lock()
		complete, err := slices.Equal(f.sent, f.seen), f.err
		f.mu.Unlock()
		if complete || err != nil {
			return err
		}
	}
	return errors.Join(errors.New("some payments have no total"), ctx.Err())
}

func (f *traffic) close() {
	f.stopSending()
	f.sending.Wait()
	f.producer.Close()
	f.consumer.Close()
	f.reading.Wait()
}
