package process

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

const growthWarning = "the topic will keep growing"

// startTrimmer returns a trimmer with one consumed record to delete, and its log.
func startTrimmer(t *testing.T, opts ...kfake.Opt) (*kfake.Cluster, *trimmer, *strings.Builder) {
	broker, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "shop-shuffle"))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RequestRetries(0))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "shop-shuffle"}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	log := new(strings.Builder)
	inboxes := newTrimmer(client, "shop-shuffle", slog.New(slog.NewTextHandler(log, nil)))
	inboxes.consumed(0, 1)
	return broker, inboxes, log
}

func TestABrokerWithoutDeleteRecordsGetsOneWarning(t *testing.T) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.DeleteRecords.Int16(), -1)
	_, inboxes, log := startTrimmer(t, kfake.MaxVersions(versions))
	for range 2 {
		inboxes.trim(t.Context())
		if strings.Count(log.String(), growthWarning) != 1 || !strings.Contains(log.String(), errNoDeleteRecords.Error()) {
			t.Fatalf("the log has: %s", log)
		}
	}
}

func TestDeletionsThatFailAreWarnedOfAndMadeGood(t *testing.T) {
	for name, c := range map[string]struct {
		code     int16
		warnedAt int
	}{
		"a policy":                       {kerr.PolicyViolation.Code, 1},
		"an error that does not pass":    {kerr.RequestTimedOut.Code, mostTrimFailures},
		"a success that deletes nothing": {0, mostTrimFailures},
	} {
		t.Run(name, func(t *testing.T) {
			broker, inboxes, log := startTrimmer(t)
			var mended atomic.Bool
			broker.ControlKey(kmsg.DeleteRecords.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
				broker.KeepControl()
				resp := req.ResponseKind().(*kmsg.DeleteRecordsResponse)
				resp.Topics = []kmsg.DeleteRecordsResponseTopic{{Topic: "shop-shuffle", Partitions: []kmsg.DeleteRecordsResponseTopicPartition{{ErrorCode: c.code}}}}
				return resp, nil, !mended.Load()
			})
			for failures := 1; failures <= c.warnedAt; failures++ {
				inboxes.trim(t.Context())
				if strings.Contains(log.String(), growthWarning) != (failures == c.warnedAt) {
					t.Fatalf("after %d failures the log has: %s", failures, log)
				}
			}
			mended.Store(true)
			inboxes.trim(t.Context())
			if start := broker.PartitionInfo("shop-shuffle", 0).LogStartOffset; start != 1 || !strings.Contains(log.String(), "deleting consumed records again") {
				t.Errorf("the topic starts at %d, and the log has: %s", start, log)
			}
		})
	}
}
