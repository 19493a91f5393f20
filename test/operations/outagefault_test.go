//go:build !kafka

package operations

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/test/internal/harness"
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
