package admin

import (
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/embedded"
)

func TestAnApplicationHasStartedOnceItsStateTopicIsWritten(t *testing.T) {
	broker, err := embedded.Start(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	client, err := conn.Connect(t.Context(), broker.Spec())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	topics, err := EnsureTopics(t.Context(), client, "shop", 2, 0)
	if err != nil {
		t.Fatal(err)
	}

	// The first answer is that of a broker which has only just started.
	broker.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.MetadataResponse)
		resp.Topics = []kmsg.MetadataResponseTopic{{Topic: &topics.State.Name, ErrorCode: kerr.LeaderNotAvailable.Code}}
		resp.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(netip.MustParseAddrPort(broker.Addr()).Port())}}
		return resp, nil, true
	})
	if got, err := stoppedOrNeverStarted(t.Context(), client, topics.State.Name); got != NeverStarted || err != nil {
		t.Errorf("with an empty topic it is %s, and the error %v", got, err)
	}
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topics.State.Name, Key: []byte("key")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	if got, err := stoppedOrNeverStarted(t.Context(), client, topics.State.Name); got != Stopped || err != nil {
		t.Errorf("with a record it is %s, and the error %v", got, err)
	}
}
