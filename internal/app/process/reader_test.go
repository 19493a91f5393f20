package process

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// source is a topic of four partitions, and readers of it that share the least budget.
type source struct {
	t       *testing.T
	ctx     context.Context
	clients clients
}

func (s source) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func newSource(t *testing.T) source {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := source{t: t, ctx: ctx}
	broker, err := embedded.Start(t.TempDir(), 0)
	s.must(err)
	t.Cleanup(broker.Close)
	s.clients = clients{cluster: broker.Spec(), applicationID: "shop", memory: smallMemory(slog.New(slog.DiscardHandler))}
	_, err = kadm.NewClient(s.producer()).CreateTopic(ctx, 4, 1, map[string]*string{"max.message.bytes": new("20000000")}, "in")
	s.must(err)
	return s
}

func (s source) producer(opts ...kgo.Opt) *kgo.Client {
	client, err := s.clients.open(append(opts, kgo.DefaultProduceTopic("in"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(20e6))...)
	s.must(err)
	s.t.Cleanup(client.Close)
	return client
}

// write gives each of the partitions so many batches of one record.
func (s source) write(producer *kgo.Client, value []byte, batches int, partitions ...int32) {
	for range batches {
		for _, p := range partitions {
			s.must(producer.ProduceSync(s.ctx, &kgo.Record{Partition: p, Value: value}).FirstErr())
		}
	}
}

func (s source) read(to chan<- fetched, partitions ...int32) (stop func()) {
	offsets := map[int32]kgo.Offset{}
	for _, p := range partitions {
		offsets[p] = kgo.NewOffset().At(0)
	}
	client, err := s.clients.openOn(s.clients.cluster, consumerOptions(map[string]map[int32]kgo.Offset{"in": offsets})...)
	s.must(err)
	ctx, cancel := context.WithCancel(s.ctx)
	go feedFrom(ctx, newReader(client, "in"), to, func(got fetched) fetched { return got })
	stop = func() {
		cancel()
		client.Close()
	}
	s.t.Cleanup(stop)
	return stop
}

// await returns the next poll that has records.
func (s source) await(polls <-chan fetched) []*kgo.Record {
	s.t.Helper()
	for {
		select {
		case got := <-polls:
			s.must(got.err)
			if len(got.records) > 0 {
				return got.records
			}
		case <-s.ctx.Done():
			s.t.Fatal("no more records came")
		}
	}
}

// gated returns the bytes inside the gate for fetches, and how many answers wait at it.
func (s source) gated() (inside, waiting int) {
	g := &s.clients.memory.fetched
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.inside, len(g.waiting)
}

func (s source) awaitQueue() {
	s.t.Helper()
	for _, waiting := s.gated(); waiting == 0; _, waiting = s.gated() {
		s.must(s.ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

func TestTightlyPackedBatchesComeAFewAtATimeAndNoneIsLost(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{"zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(), "lz4": kgo.Lz4Compression()} {
		t.Run(name, func(t *testing.T) {
			const batches, size = 12, 500_000
			s, polls := newSource(t), make(chan fetched)
			s.write(s.producer(kgo.ProducerBatchCompression(codec)), make([]byte, size), batches, 0, 1, 2, 3)
			s.read(polls, 0, 1, 2, 3)
			for next, seen := [4]int64{}, 0; seen < 4*batches; {
				records := s.await(polls)
				if most := 2*s.clients.memory.shares().Poll + 2*size; memoryOf(records) > most {
					t.Fatalf("a poll takes %d bytes, want at most %d", memoryOf(records), most)
				}
				for _, r := range records {
					if r.Offset != next[r.Partition] || len(r.Value) != size {
						t.Fatalf("partition %d has %d bytes at offset %d, want offset %d", r.Partition, len(r.Value), r.Offset, next[r.Partition])
					}
					next[r.Partition]++
					seen++
					r.Recycle()
				}
			}
		})
	}
}

func TestLargeBatchesWaitOnTheBrokerUntilThereIsRoom(t *testing.T) {
	const size = 5 << 20
	random := make([]byte, size)
	rand.Read(random)
	for name, value := range map[string][]byte{"as they are": random, "once unpacked": make([]byte, size)} {
		t.Run(name, func(t *testing.T) {
			s, polls := newSource(t), make(chan fetched)
			s.write(s.producer(kgo.ProducerBatchCompression(kgo.ZstdCompression())), value, 2, 0, 1, 2, 3)
			for p := range int32(4) {
				s.read(polls, p)
			}
			s.awaitQueue()
			for seen := 0; seen < 8; {
				records := s.await(polls)
				if inside, _ := s.gated(); inside < size || inside > s.clients.memory.shares().Fetched+size {
					t.Fatalf("%d bytes are counted while a record is in use", inside)
				}
				for _, r := range records {
					if len(r.Value) != size {
						t.Fatalf("a record has %d bytes", len(r.Value))
					}
					seen++
					r.Recycle()
				}
			}
		})
	}
}

func TestBatchesThatNoSlotTakesGiveTheirRoomBack(t *testing.T) {
	s, stuck, polls := newSource(t), make(chan fetched), make(chan fetched)
	value := make([]byte, 7<<20) // Only one fits.
	s.write(s.producer(), value, 3, 0)
	aborting := s.producer(kgo.TransactionalID("aborting"))
	s.must(aborting.BeginTransaction())
	s.write(aborting, value, 2, 1)
	s.must(aborting.EndTransaction(s.ctx, kgo.TryAbort))
	s.write(s.producer(), value, 1, 1)

	stop := s.read(stuck, 0)
	s.await(stuck)
	s.awaitQueue()
	stopSecond := s.read(polls, 1)
	stop()
	for found := false; !found; {
		for _, r := range s.await(polls) {
			found = found || r.Offset == 3
			r.Recycle()
		}
	}
	stopSecond()
	if inside, waiting := s.gated(); inside != 0 || waiting != 0 {
		t.Errorf("with no reader left, %d bytes are counted and %d answers wait", inside, waiting)
	}
}

func TestSlotsThatKeepTheirLargeBatchesStarveNoOther(t *testing.T) {
	const size = 5 << 20 // Two fit.
	random := make([]byte, size)
	rand.Read(random)
	for name, value := range map[string][]byte{"as they are": random, "once unpacked": make([]byte, size)} {
		t.Run(name, func(t *testing.T) {
			s := newSource(t)
			s.clients.memory.fetched.patience = 2 * unpackPatience // Only a turn that outlives a retry gets there.
			s.write(s.producer(kgo.ProducerBatchCompression(kgo.ZstdCompression())), value, 2, 0, 1, 2)
			for p := range int32(3) {
				polls := make(chan fetched)
				s.read(polls, p)
				s.await(polls) // Its records are never recycled.
			}
		})
	}
}

func TestAnAnswerIsNotReadAgainUntilItsKeptTurnHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := smallMemory(slog.New(slog.DiscardHandler))
		m.fetched.force(m.shares().Fetched)
		meter := newFetchMeter(m, &m.fetched)
		turn := meter.ask(5 << 20)
		meter.keep(turn)
		near, far := net.Pipe()
		conn := newGatedConn(near, meter)
		conn.fetching.Store(true)
		go func() {
			if _, err := far.Write([]byte{0, 0, 1, 0}); err != nil {
				t.Error(err)
			}
		}()
		if _, err := conn.Read(make([]byte, 4)); err != nil || !closed(turn.entered) {
			t.Fatalf("the answer was read before there was room, or not at all: %v", err)
		}
		if meter.ask(6<<20) != turn || m.fetched.inside != m.shares().Fetched+6<<20 {
			t.Errorf("the batch has not taken its turn over: %d bytes are inside", m.fetched.inside)
		}
	})
}

func TestAPanicWhileAPollIsCheckedReachesItsSlot(t *testing.T) {
	s, polls := newSource(t), make(chan fetched)
	s.write(s.producer(), []byte("value"), 1, 0)
	client, err := s.clients.openInternal(consumerOptions(map[string]map[int32]kgo.Offset{"in": {0: kgo.NewOffset().At(0)}})...)
	s.must(err)
	s.clients.closeWith(s.ctx, client)
	go feedFrom(s.ctx, newReader(client, "in"), polls, func(got fetched) fetched {
		if got.err == nil {
			panic("a bug")
		}
		return got
	})
	requirePanicError(t, (<-polls).err, "the reader of topic in")
}

func TestAWaitForRoomEndsAsAReadWould(t *testing.T) {
	synctest.Test(t, waitForRoomEnds)
}

func waitForRoomEnds(t *testing.T) {
	for want, end := range map[error]func(net.Conn) error{
		os.ErrDeadlineExceeded: func(c net.Conn) error { return c.SetReadDeadline(time.Now().Add(10 * time.Millisecond)) },
		net.ErrClosed:          net.Conn.Close,
	} {
		s := source{t: t, ctx: t.Context(), clients: clients{memory: smallMemory(nil)}}
		m := s.clients.memory
		m.fetched.force(m.shares().Fetched)
		near, far := net.Pipe()
		conn, ended := newGatedConn(near, newFetchMeter(m, &m.fetched)), make(chan error)
		conn.fetching.Store(true)
		go func() {
			_, err := conn.Read(make([]byte, 4))
			ended <- err
		}()
		_, err := far.Write([]byte{0, 200, 0, 0})
		s.must(err)
		s.awaitQueue()
		s.must(end(conn))
		if err := <-ended; !errors.Is(err, want) {
			t.Errorf("the read ended with %v, want %v", err, want)
		}
		if _, waiting := s.gated(); errors.Is(want, os.ErrDeadlineExceeded) != (waiting == 1) {
			t.Errorf("%d turns are kept after %v, want one only for a fetch that will be repeated", waiting, want)
		}
		time.Sleep(keptFor + time.Millisecond)
		if _, waiting := s.gated(); waiting != 0 {
			t.Error("it is still in the queue")
		}
	}
}
