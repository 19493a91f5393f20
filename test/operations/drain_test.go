package operations

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// countInAnOpenWindow counts the records of a topic in a window that only a drain closes, and copies them as it goes.
func (o appCommand) countInAnOpenWindow(partitions int, onEach func()) (in, copied, count harness.Topic) {
	in, copied, count = o.CreateTopic("in", partitions), o.CreateTopic("copy", 1), o.CreateTopic("count", 1)
	records := kafkaio.Read(o.S, o.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.IdleTimeout(time.Hour))
	records = o.Tap(records, func(context.Context, any) { onEach() })
	kafkaio.Write(o.S, o.Cluster(), copied.Name, records)
	counts := beam.CombinePerKey(o.S, steps.Add, steps.Fixed(o.S, time.Hour, beam.ParDo(o.S, steps.CountOne, records)))
	kafkaio.Write(o.S, o.Cluster(), count.Name, beam.ParDo(o.S, steps.SumRecord, counts))
	o.CountElements(beam.ParDo(o.S, steps.RecordValue, records), harness.ElementCounter{ID: "read"})
	return in, copied, count
}

// readBy adds up the offsets that the application's group has for a topic.
func (o appCommand) readBy(in harness.Topic) (read int64) {
	for _, offset := range o.GroupOffsets()[in.Name] {
		read += offset.At
	}
	return read
}

func drainFinishesAllCopiesWhileInputKeepsComing(o appCommand) {
	const partitions = 4
	in, copied, count := o.countInAnOpenWindow(partitions, func() {})
	feeding, stopFeeding := context.WithCancel(o.T.Context())
	var feeder sync.WaitGroup
	defer feeder.Wait()
	defer stopFeeding()
	feeder.Go(func() {
		for i := 0; feeding.Err() == nil; i++ {
			o.Broker.Client.ProduceSync(feeding, &kgo.Record{Topic: in.Name, Partition: int32(i % partitions), Value: []byte("1")})
			time.Sleep(2 * time.Millisecond)
		}
	})
	copies := []func() (beam.PipelineResult, error){o.StartCopy(o.T.Context()), o.StartCopy(o.T.Context())}
	o.awaitStatus("both copies to have slots", func(s appStatus) bool {
		return s.State == "running" && len(s.Processes) == 2 && !s.Processes[0].Spare && !s.Processes[1].Spare
	})
	copied.Await(1)

	o.app("drain --yes", 0, "is drained: it has finished in all of its 4 slots")
	read := o.readBy(in)
	for _, wait := range copies {
		res, err := wait()
		if err != nil {
			o.T.Fatalf("a copy has failed: %v", err)
		}
		if got := harness.Counters(res, "read")["1"]; got != read {
			o.T.Errorf("a copy's metrics have %d records, and the group's offsets %d", got, read)
		}
	}
	count.AwaitText(fmt.Sprint(read, " before 3600"))
	o.app("status", 0, "has finished", "It was drained")
	o.app("drain", 0, "is drained")

	again := o.Run()
	if got := harness.Counters(again, "read")["1"]; got != read || !strings.Contains(o.Log.String(), "was drained, so nothing was run") {
		o.T.Errorf("a later start has counted %d records, want %d and a warning", got, read)
	}
}

func drainOfAStoppedJobHappensAtItsNextStart(o appCommand) {
	var calls atomic.Int32
	in, _, count := o.countInAnOpenWindow(2, func() { calls.Add(1) })
	in.WriteText(0, "1", "2")
	in.WriteText(1, "3")
	ctx, stop := context.WithCancel(o.T.Context())
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { _, _ = o.Try(ctx) }) // It leaves its local store for the next start.
	o.AwaitNoLag(in)
	stop()
	running.Wait()

	for i := range 100 {
		in.WriteText(i%2, strconv.Itoa(i))
	}
	o.app("drain --yes --no-wait", 0, "will drain at its next start")
	o.awaitStatus("the request to show", func(s appStatus) bool { return s.Drain })
	o.app("status", 0, "is stopped", "It will drain at its next start")
	before := calls.Load()
	o.Run()
	count.AwaitText("3 before 3600")
	if more := calls.Load() - before; more > 0 {
		o.T.Errorf("the start after the request has read %d records", more)
	}
}

func drainAsksAgainIfOnlySomeSlotsHaveHeard(o appCommand) {
	in, _, count := o.countInAnOpenWindow(4, func() {})
	in.WriteText(0, "1", "2")
	wait := o.StartCopy(o.T.Context())
	o.AwaitNoLag(in)
	o.must(o.Broker.Client.ProduceSync(o.T.Context(), &kgo.Record{Topic: o.ShuffleTopic(), Value: wire.DrainRequest()}).FirstErr())
	o.awaitStatus("the first slot to drain", func(s appStatus) bool { return s.Drain })

	o.app("drain", 0, "is drained")
	_, err := wait()
	o.must(err)
	count.AwaitText("2 before 3600")
}

// stoppedInAnOpenWindow returns the topic on which a count of 2 is due.
func (o appCommand) stoppedInAnOpenWindow() harness.Topic {
	in, _, count := o.countInAnOpenWindow(4, func() {})
	in.WriteText(0, "1", "2")
	ctx, stop := context.WithCancel(o.T.Context())
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { _, _ = o.Try(ctx) })
	o.AwaitNoLag(in)
	stop()
	running.Wait()
	return count
}

// migrating is the protocol of a process that has the group to itself.
type migrating struct{ kgo.GroupBalancer }

func (migrating) ProtocolName() string { return admin.ExclusivePrefix + "test" }

func drainIsRefusedDuringAMigration(o appCommand) {
	o.stoppedInAnOpenWindow()
	joined := make(chan struct{})
	admit := sync.OnceFunc(func() { close(joined) })
	lock, err := kgo.NewClient(kgo.SeedBrokers(o.Broker.Addr), kgo.ConsumerGroup(o.Opts.ApplicationID), kgo.ConsumeTopics(o.ShuffleTopic()),
		kgo.Balancers(migrating{kgo.RangeBalancer()}), kgo.DisableAutoCommit(), kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { admit() }))
	o.must(err)
	defer lock.Close()
	<-joined
	o.app("drain --yes --no-wait", 1, "is being migrated", "drain it once that has ended")
	lock.Close()
	o.awaitStatus("no request", func(s appStatus) bool { return s.State == "stopped" && !s.Drain })
}

// The request is what one that has crossed a rescale from one slot to two would leave.
func aWaitingDrainAsksAgainToo(o appCommand) {
	count := o.stoppedInAnOpenWindow()
	request := &kgo.Record{Topic: o.StateTopic(), Key: wire.DrainKey(), Value: wire.AppendChange(nil, wire.DrainValue())}
	o.must(o.Broker.Client.ProduceSync(o.T.Context(), request).FirstErr())

	command := exec.CommandContext(o.T.Context(), o.binary, "app", "drain", "--bootstrap-servers", o.Broker.Addr, "--application-id", o.Opts.ApplicationID)
	notes, err := command.StderrPipe()
	o.must(errors.Join(err, command.Start()))
	if first, err := bufio.NewReader(notes).ReadString('\n'); !strings.Contains(first, "waiting for one to start") {
		o.T.Fatalf("the command says %q: %v", first, err)
	}
	o.Run()
	o.must(command.Wait())
	count.AwaitText("2 before 3600")
}
