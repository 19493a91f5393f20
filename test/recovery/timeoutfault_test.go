//go:build !kafka

package recovery

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

func TestASlotThatAlwaysTimesOutGetsMoreTimeThoughOthersCommit(t *testing.T) {
	j := harness.NewJob(t, 2)
	j.Opts.TransactionTimeout = 300 * time.Millisecond
	in, ticks, slow := j.CreateTopic("in", 2), j.CreateTopic("ticks", 1), j.CreateTopic("slow", 1)
	fake, large := j.Broker.Fake, 50_000
	fake.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if len(req.AppendTo(nil)) > large {
			fake.SleepControl(func() { time.Sleep(j.Opts.TransactionTimeout * 3 / 2) })
		}
		return nil, nil, false
	})

	// Each attempt at the large call first waits for a commit of the other slot, which reads one of the two partitions.
	var attempts atomic.Int32
	step := &emitNoise{Sizes: []int{2 * large}, Hook: j.Hook(func(context.Context, any) {
		tick := []byte{byte(attempts.Add(1))}
		in.Write(&kgo.Record{Partition: 0, Value: tick}, &kgo.Record{Partition: 1, Value: tick})
		j.Broker.AwaitCommitted(ticks.Name, func(r *kgo.Record) bool { return r.Value[0] == tick[0] })
	})}
	kafkaio.Write(j.S, j.Cluster(), ticks.Name, kafkaio.Read(j.S, j.Cluster(), in.Name))
	kafkaio.Write(j.S, j.Cluster(), slow.Name, beam.ParDo(j.S, step, beam.Impulse(j.S)))

	stop := j.Stream()
	slow.Await(1)
	stop()
	if aborts := strings.Count(j.Log.String(), "going back to the last commit"); aborts < 2 {
		t.Errorf("%d transactions timed out, so the time-out was never doubled", aborts)
	}
}
