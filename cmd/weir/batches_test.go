package main

import (
	"crypto/rand"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
)

// writeNoisy writes letters whose origins no codec makes shorter.
func (f *fixture) writeNoisy(count, size int) (orders []int) {
	var letters []format.Letter
	for n := range count {
		l := f.failure("Parse", n)
		l.Source.Key = make([]byte, size)
		rand.Read(l.Source.Key)
		orders, letters = append(orders, n), append(letters, l)
	}
	f.write(letters...)
	return orders
}

func TestADestinationWithATinyLimitTakesRecordsThatFit(t *testing.T) {
	f := newFixture(t)
	to, orders := f.createTopic("small", 1, "max.message.bytes=350"), f.writeNoisy(100, 20)
	f.replay(counts{Replayed: 100}, "--to", to)
	f.wantOrders(to, orders...)
}

func TestATimestampThatCannotBeWrittenIsRefusedAloneAndOnlyIfItIsKept(t *testing.T) {
	f := newFixture(t)
	l := f.failure("Parse", 1)
	l.Source.Timestamp = noon.UnixMicro()
	f.write(l, f.failure("Parse", 2))
	equal(t, f.replay(counts{Replayed: 1, Refused: 1}, "--keep-timestamps").RefusedFor, map[replay.Reason]int64{"bad_timestamp": 1})
	f.replay(counts{Replayed: 1, Already: 1})
}

// onTakingID calls each function in turn, just before a client asks for the transactional id.
type onTakingID struct {
	mu    sync.Mutex
	calls []func()
}

func (o *onTakingID) OnNewClient(client *kgo.Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if id, _ := client.OptValues(kgo.TransactionalID)[1].(bool); id && len(o.calls) > 0 {
		o.calls[0]()
		o.calls = o.calls[1:]
	}
}

func TestARefusedBatchIsMadeSmallerAndWhatAnotherReplaySentMeanwhileIsLeftOut(t *testing.T) {
	f := newFixture(t)
	to, orders := f.createTopic("retry", 1), f.writeNoisy(100, 1000)
	lower := func() {
		_, err := f.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("20000")}}, to)
		f.check(err)
		f.check(conn.Retry(t.Context(), func() (bool, error) {
			described, err := conn.DescribeTopic(t.Context(), f.client, to)
			return err != nil || described.MaxMessageBytes == 20000, err
		}))
	}
	other := func() { f.replay(counts{Replayed: 2}, "--to", to, "0@3", "0@7") }

	o := runHooked(t.Context(), &onTakingID{calls: []func(){lower, other}}, f.args("replay", "--to", to))
	contains(t, o.stdout+o.stderr, "98  replayed to", "2  already replayed")
	f.wantOrders(to, orders...)
}
