//go:build !kafka

package operations

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAnOutageOfKafkaIsShownAndLoggedAndLeavesTheLagUnknown(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, w := parsedLines(j, 1), attachMonitor(j)
	var down atomic.Bool
	j.Broker.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		j.Broker.Fake.KeepControl()
		if down.Load() {
			return nil, errors.New("hung up"), true
		}
		return nil, nil, false
	})
	in.WriteText(0, "good")
	defer j.Stream()()
	lagIsKnown := func(s monitor.Status) bool { return s.Outage == nil && s.LagUnknown == "" && len(s.Sources) == 1 }
	w.await("the lag", lagIsKnown)

	down.Store(true)
	s := w.await("the outage", func(s monitor.Status) bool { return s.Outage != nil })
	if s.LagUnknown == "" || s.Sources[0].Lag != nil || s.Slots[0].InboxLag != nil {
		t.Errorf("in the outage the lags are %+v and %+v", s.Sources, s.Slots)
	}
	got := w.series()
	for name := range got {
		if strings.Contains(name, "_lag_records") {
			t.Errorf("Prometheus has %s", name)
		}
	}
	health, _ := w.get("/healthz")
	ready, _ := w.get("/readyz")
	if reachable, has := got["weir_kafka_reachable{}"]; !has || reachable != 0 || health != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("the checks give %d and %d, and Prometheus has %v", health, ready, got)
	}
	harness.Eventually(t, "the log's line", func() bool { return strings.Contains(j.Log.String(), "Kafka cannot be reached") })

	down.Store(false)
	w.await("its end", lagIsKnown)
	in.WriteText(0, "good")
	w.awaitParsed(2, 0)
}

func TestCopiesThatMayNotHaveTheStatusTopicRunAndSayWhatTheyLack(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	j.Broker.Fake.ControlKey(int16(kmsg.CreateTopics), func(req kmsg.Request) (kmsg.Response, error, bool) {
		j.Broker.Fake.KeepControl()
		name := req.(*kmsg.CreateTopicsRequest).Topics[0].Topic
		resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: name, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return resp, nil, name == admin.StatusTopic(j.Opts.ApplicationID)
	})
	defer j.Stream()()
	w := attachMonitor(j)
	defer j.Stream()()
	in.WriteText(0, "bad")
	in.WriteText(1, "bad")
	j.AwaitNoLag(in)
	w.await("one slot that is not known", func(s monitor.Status) bool {
		return s.Phase == monitor.Running && strings.Contains(s.Deaf, "TOPIC_AUTHORIZATION_FAILED") && len(s.Uncounted) == 1 && s.Slots[s.Uncounted[0]].State == monitor.Unknown
	})
	harness.Eventually(t, "a warning from each", func() bool {
		return strings.Count(j.Log.String(), "give the runner's principal Create, Read and Write") == 2
	})
}

func TestAMigrationShowsHowFarItIs(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	in.WriteText(0, "good")
	stop := j.Stream()
	j.AwaitNoLag(in)
	stop()

	seen := make(chan struct{})
	j.Broker.Fake.ControlKey(int16(kmsg.EndTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
		j.Broker.Fake.DropControl()
		j.Broker.Fake.SleepControl(func() { <-seen })
		return nil, nil, false
	})
	w := attachMonitor(j)
	j.Opts.Parallelism, j.Opts.Rescale = 1, true
	defer j.Stream()()
	func() {
		defer close(seen)
		w.await("the rewrite's end", func(s monitor.Status) bool {
			if len(s.Copies) == 0 || s.Copies[0].Migration == nil {
				return false
			}
			m := s.Copies[0].Migration
			return m.Stage == "rewriting" && m.Done == 1 && m.Entries > 0
		})
	}()
	w.await("the run", func(s monitor.Status) bool { return s.Phase == monitor.Running && s.Copies[0].Migration == nil })
}

func TestThePageHasTheLagOfASourceOnAnotherCluster(t *testing.T) {
	j, far := harness.NewJob(t, 1), harness.NewJob(t, 1)
	in, w := far.CreateTopic("in", 1), attachMonitor(j)
	hang, release := hanger()
	j.Tap(beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, far.Cluster(), in.Name)), hang)
	lagIs := func(want int64) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			return s.LagUnknown == "" && len(s.Sources) == 1 && *s.Sources[0].Lag == want
		}
	}
	in.WriteText(0, "a")
	defer j.Stream()()
	defer release()
	w.await("no lag", lagIs(0))
	in.WriteText(0, "hang", "b")
	w.await("a lag of two", lagIs(2))
}

func TestACarefulSlotThatWaitsForKafkaIsInNoLongCall(t *testing.T) {
	j := harness.NewJob(t, 1)
	in := j.CreateTopic("in", 1)
	var down atomic.Bool
	var refused atomic.Int64
	j.Tap(beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name)), func(_ context.Context, text any) { down.CompareAndSwap(false, text == "down") })
	j.Broker.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		j.Broker.Fake.KeepControl()
		if !down.Load() {
			return nil, nil, false
		}
		refused.Add(1)
		return nil, errors.New("hung up"), true
	})
	in.WriteText(0, "a")
	stop := j.Stream()
	j.AwaitNoLag(in)
	stop()
	// After a death the slot writes a note before each bundle, and the second of those is never taken.
	death := &kgo.Record{Topic: j.StateTopic(), Key: []byte(wire.DeathsKey), Value: wire.AppendChange(nil, wire.EncodeDeathEntry(wire.Deaths{Owner: "dead"}))}
	if err := j.Broker.Client.ProduceSync(t.Context(), death).FirstErr(); err != nil {
		t.Fatal(err)
	}
	in.WriteText(0, append([]string{"down"}, steps.NumberTexts(100)...)...)
	j.Opts.StuckLimit, j.Opts.MaxBundleSize = time.Second, 10
	w := attachMonitor(j)
	defer j.Stream()()
	defer down.Store(false)

	before := len(w.await("a refusal", func(monitor.Status) bool { return refused.Load() > 0 }).History)
	s := w.await("four ticks", func(s monitor.Status) bool { return len(s.History) >= before+4 })
	if code, body := w.get("/healthz"); code != http.StatusOK || len(s.Calls) > 0 {
		t.Errorf("the health check gives %d %q, and the calls are %+v", code, body, s.Calls)
	}
}

func TestTopicsOfOneNameOnTwoClustersHaveNoKnownLag(t *testing.T) {
	j, far := harness.NewJob(t, 1), harness.NewJob(t, 1)
	far.Opts.ApplicationID = j.Opts.ApplicationID
	in, w := j.CreateTopic("in", 1), attachMonitor(j)
	kafkaio.Read(j.S.Scope("Near"), j.Cluster(), in.Name)
	kafkaio.Read(j.S.Scope("Far"), far.Cluster(), far.CreateTopic("in", 1).Name)
	defer j.Stream()()
	s := w.await("a survey", func(s monitor.Status) bool { return len(s.Slots) == 1 && s.Slots[0].InboxLag != nil })
	if s.LagUnknown == "" || !slices.Equal(s.Unlisted, []string{in.Name}) {
		t.Errorf("the sources are %+v, and %v are not listed", s.Sources, s.Unlisted)
	}
}
