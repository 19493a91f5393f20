package kafkaio_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

func (tp *topic) deleteBefore(partition int32, offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(tp.name, partition, offset, -1)
	check(must(tp.admin.DeleteRecords(tp.t.Context(), offsets)).Error())
}

var hooks sync.Map // name to func(kafkaio.Record)

// hookFn is fused with the read, which therefore waits while the hook runs.
type hookFn struct{ Hook string }

func (fn *hookFn) ProcessElement(r kafkaio.Record) kafkaio.Record {
	hook, _ := hooks.Load(fn.Hook)
	hook.(func(kafkaio.Record))(r)
	return r
}

func init() { beam.RegisterDoFn(&hookFn{}) }

func hooked(s beam.Scope, records beam.PCollection, hook func(kafkaio.Record)) beam.PCollection {
	name := newName()
	hooks.Store(name, hook)
	return beam.ParDo(s, &hookFn{name}, records)
}

// readDisturbed reads records a to d, each too large to share a fetch, and calls disturb at the first.
func readDisturbed(tp *topic, disturb func(), opts ...kafkaio.ReadOption) (string, error) {
	for _, key := range []string{"a", "b", "c", "d"} {
		value := make([]byte, 700<<10)
		_, _ = rand.NewChaCha8([32]byte{}).Read(value)
		tp.produce(&kgo.Record{Key: []byte(key), Value: value})
	}
	var keys string
	err := onPrism(tp.t, func(s beam.Scope) {
		hooked(s, kafkaio.Read(s, plain(), tp.name, append(opts, kafkaio.StopAtEnd())...), func(r kafkaio.Record) {
			keys += string(r.Key)
			if keys == "a" {
				disturb()
			}
		})
	})
	return keys, err
}

func TestADeletedPositionStopsTheRead(t *testing.T) {
	tp := newTopic(t, 1)
	_, err := readDisturbed(tp, func() { tp.deleteBefore(0, 3) })
	wantError(t, err, tp.name, "offsets 1 to 2 of partition 0 were deleted", "SkipDeleted")
}

func TestSkipDeletedGoesOnFromWhatIsLeft(t *testing.T) {
	tp := newTopic(t, 1)
	if keys, err := readDisturbed(tp, func() { tp.deleteBefore(0, 3) }, kafkaio.SkipDeleted()); keys != "ad" || err != nil {
		t.Errorf("read %q, %v; want ad", keys, err)
	}
}

func TestStopAtEndLeavesOutWhatArrivesLater(t *testing.T) {
	tp := newTopic(t, 1)
	if keys, err := readDisturbed(tp, func() { tp.produce(&kgo.Record{Key: []byte("e")}) }); keys != "abcd" || err != nil {
		t.Errorf("read %q, %v; want abcd", keys, err)
	}
}

func TestARecreatedTopicStopsTheRead(t *testing.T) {
	tp := newTopic(t, 1)
	_, err := readDisturbed(tp, func() {
		must(tp.admin.DeleteTopic(t.Context(), tp.name))
		must(tp.admin.CreateTopic(t.Context(), 1, 1, nil, tp.name))
		eventually(t, "the new topic", func() bool {
			ends, err := kadm.NewClient(tp.connect()).ListEndOffsets(t.Context(), tp.name)
			_, missing := conn.DescribeTopic(t.Context(), tp.client, tp.name)
			return err == nil && missing == nil && ends[tp.name][0].Offset == 0
		})
	})
	wantError(t, err, tp.name, "deleted and created again")
}

func TestAnEndlessReadFollowsLeadersAsTheyMove(t *testing.T) {
	fake := must(kfake.NewCluster(kfake.NumBrokers(3)))
	t.Cleanup(fake.Close)
	tp, out := newTopicOn(t, spec.Cluster{Servers: fake.ListenAddrs()}, 3, nil), new(sink)
	stream(tp, out.collect)
	var want []string
	for i := range 9 {
		want = append(want, strconv.Itoa(i))
		tp.produce(rec(int32(i%3), 0, want[i]))
		if i%3 == 2 {
			awaitValues(t, out, strings.Join(want, " "))
			for partition := range int32(3) {
				check(fake.MoveTopicPartition(tp.name, partition, (partition+int32(i/3))%3))
			}
		}
	}
}

func TestALostBrokerStopsAReadAndAWrite(t *testing.T) {
	kafkaio.SetOutageTimeout(t, 50*time.Millisecond)
	for doing, build := range map[string]func(s beam.Scope, cluster kafkaio.Cluster, name string, lose func(kafkaio.Record)){
		"reading": func(s beam.Scope, cluster kafkaio.Cluster, name string, lose func(kafkaio.Record)) {
			hooked(s, kafkaio.Read(s, cluster, name), lose)
		},
		"writing to": func(s beam.Scope, cluster kafkaio.Cluster, name string, lose func(kafkaio.Record)) {
			kafkaio.Write(s, cluster, name, hooked(s, beam.Create(s, kafkaio.Record{}), lose))
		},
	} {
		fake := must(kfake.NewCluster(kfake.NumBrokers(1)))
		t.Cleanup(fake.Close)
		tp := newTopicOn(t, spec.Cluster{Servers: fake.ListenAddrs()}, 1, nil)
		tp.produce(rec(0, 0, "a"))
		wantError(t, onPrism(t, func(s beam.Scope) {
			build(s, kafkaio.Cluster{BootstrapServers: fake.ListenAddrs()}, tp.name, func(kafkaio.Record) { fake.Close() })
		}), doing+" topic", tp.name, "unreachable")
	}
}
