package weirtest_test

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func TestADeadLetterHasItsSourceRecord(t *testing.T) {
	d := weirtest.NewDriver(t, guarded(inflate))
	d.PutInPartition("in", 2, record("a", "1", morning), record("b", "x", morning))
	expect(t, d.Read("out"), "a=x")

	failures := d.DeadLetters("dlq")
	if len(failures) != 1 || failures[0].PipelineStep != "Step" || failures[0].ExceptionType != "*strconv.NumError" {
		t.Fatalf("the failures are %+v", failures)
	}
	origin, err := dlq.KafkaRecord(failures[0])
	if err != nil || origin.Topic != "in" || origin.Partition != 2 || origin.Offset != 1 || !origin.Timestamp.Equal(morning) {
		t.Errorf("the origin is %+v (%v)", origin, err)
	}
	if again := d.DeadLetters("dlq"); len(again) > 0 {
		t.Errorf("read again: %+v", again)
	}
}

func TestWhatADefaultTopicRefusesIsADeadLetterOrStopsTheJob(t *testing.T) {
	unchecked := func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", weir.Apply(chain(s, cluster), "Step", inflate).Result().Output)
	}
	for setting, refused := range map[string]kafkaio.Record{
		"max.message.bytes":              record("b", "1048576", morning),
		"message.timestamp.after.max.ms": record("b", "1", morning.Add(2*time.Hour)),
	} {
		accepted := record("a", "1048000", morning.Add(50*time.Minute))

		d := weirtest.NewDriver(t, guarded(inflate), weirtest.ClockAt(morning))
		d.PutRecords("in", accepted, refused)
		if out, failures := d.Read("out"), d.DeadLetters("dlq"); len(out) != 1 || len(failures) != 1 || !strings.Contains(failures[0].ExceptionMessage, setting) {
			t.Errorf("for %s, got %d records and the failures %.300v", setting, len(out), failures)
		}

		d = weirtest.NewDriver(t, unchecked, weirtest.ClockAt(morning))
		d.PutRecords("in", accepted, refused)
		if err := d.Err(); err == nil || !strings.Contains(err.Error(), setting) || len(d.Read("out")) != 1 {
			t.Errorf("for %s, the job's error is %v", setting, err)
		}
	}
}

func TestNoStepDialsTheClusterThatItNames(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var dialled atomic.Bool
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			dialled.Store(true)
			conn.Close()
		}
	}()

	d := weirtest.NewDriver(t, func(s beam.Scope, _ kafkaio.Cluster) {
		own := kafkaio.Cluster{BootstrapServers: []string{listener.Addr().String()}}
		checked := weir.Apply(weir.Apply(chain(s, own), "Step", inflate), "Size", dlq.CheckSize(own, "out"))
		dlq.Write(s, own, "dlq", dlq.EndInTopic(s, own, "out", checked, kafkaio.AtLeastOnce()), dlq.AtLeastOnce())
	})
	d.Put("in", "a", "1")
	d.Put("in", "b", "2000000")
	expect(t, d.Read("out"), "a=x")
	if failures := d.DeadLetters("dlq"); len(failures) != 1 || failures[0].PipelineStep != "Size" {
		t.Errorf("the failures are %.300v", failures)
	}
	if dialled.Load() {
		t.Error("the cluster was dialled")
	}
}
