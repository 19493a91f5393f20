package process

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/conn"
)

func TestASourcesOffsetIsSentAgainOnlyIfItHasMovedOrIsOld(t *testing.T) {
	sent, start := sentOffsets{}, time.Now()
	for _, c := range []struct {
		after  time.Duration
		id     byte
		second engine.Position
		want   string
	}{
		{0, 1, engine.Position{Offset: 5}, " shuffle/0 in/0 in/1"},
		{time.Second, 1, engine.Position{Offset: 5}, " shuffle/0"},
		{time.Second, 1, engine.Position{Offset: 6}, " shuffle/0 in/1"},
		{time.Second, 1, engine.Position{Offset: 6, HasEpoch: true, LeaderEpoch: 3}, " shuffle/0 in/1"},
		{resendInterval, 1, engine.Position{Offset: 6, HasEpoch: true, LeaderEpoch: 3}, " shuffle/0 in/0"},
		{resendInterval, 2, engine.Position{Offset: 6, HasEpoch: true, LeaderEpoch: 3}, " shuffle/0 in/0 in/1"},
	} {
		req, in := kmsg.NewPtrTxnOffsetCommitRequest(), conn.Topic{Name: "in", ID: [16]byte{c.id}}
		c.second.Partition = 1
		addOffset(req, conn.Topic{Name: "shuffle"}, engine.Position{}, "")
		addOffset(req, in, engine.Position{}, "")
		addOffset(req, in, c.second, "")
		sent.leaveOut(req, "shuffle", start.Add(c.after))
		sent.note(req, start.Add(c.after))
		got := ""
		for _, topic := range req.Topics {
			for _, p := range topic.Partitions {
				got += fmt.Sprintf(" %s/%d", topic.Topic, p.Partition)
			}
		}
		if got != c.want {
			t.Errorf("%+v: sent%s", c, got)
		}
	}
}
