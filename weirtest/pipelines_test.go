package weirtest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func init() {
	beam.RegisterFunction(keyed)
	beam.RegisterFunction(total)
	beam.RegisterType(reflect.TypeFor[tallyFn]())
	register.Emitter1[kafkaio.Record]()
}

var morning = time.Date(2010, 12, 1, 8, 0, 0, 0, time.UTC)

func record(key, value string, at time.Time) kafkaio.Record {
	return kafkaio.Record{Key: []byte(key), Value: []byte(value), Timestamp: at}
}

// expect compares records, each as key=value, in their order.
func expect(t *testing.T, records []kafkaio.Record, want ...string) {
	t.Helper()
	if got := texts(records); !slices.Equal(got, want) {
		t.Errorf("got the records %q, want %q", got, want)
	}
}

func texts(records []kafkaio.Record) (all []string) {
	for _, r := range records {
		all = append(all, fmt.Sprintf("%s=%s", r.Key, r.Value))
	}
	return all
}

// copying copies the topic in to the topic out.
func copying(opts ...kafkaio.ReadOption) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", kafkaio.Read(s, cluster, "in", opts...))
	}
}

func keyed(r kafkaio.Record) (string, int, error) {
	n, err := strconv.Atoi(string(r.Value))
	return string(r.Key), n, err
}

// total has the time of its window's last millisecond.
func total(at beam.EventTime, key string, sum int) kafkaio.Record {
	r := record(key, strconv.Itoa(sum), at.ToTime())
	if r.Timestamp.Year() > 9999 { // the global window
		r.Timestamp = time.Time{}
	}
	return r
}

// summing sums the values of each key and window.
func summing(from, to string, windows *window.Fn, opts ...kafkaio.ReadOption) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		s = s.Scope(to)
		numbers := beam.WindowInto(s, windows, beam.ParDo(s, keyed, kafkaio.Read(s, cluster, from, opts...)))
		kafkaio.Write(s, cluster, to, beam.ParDo(s, total, stats.SumPerKey(s, numbers)))
	}
}

func byMinute(opts ...kafkaio.ReadOption) weirtest.Pipeline {
	return summing("in", "out", window.NewFixedWindows(time.Minute), opts...)
}

// tallyFn gives a key's running sum, and says when the key has had nothing for a minute, by either time.
type tallyFn struct {
	Sum   state.Value[int]
	Quiet timers.ProcessingTime
	Stale timers.EventTime
	// Repeat sets Quiet again whenever it fires.
	Repeat bool
}

func (fn *tallyFn) ProcessElement(at beam.EventTime, sp state.Provider, tp timers.Provider, key string, n int, emit func(kafkaio.Record)) error {
	sum, _, err := fn.Sum.Read(sp)
	fn.Quiet.Set(tp, time.Now().Add(time.Minute))
	fn.Stale.Set(tp, at.ToTime().Add(time.Minute))
	emit(record(key, strconv.Itoa(sum+n), time.Time{}))
	return errors.Join(err, fn.Sum.Write(sp, sum+n))
}

func (fn *tallyFn) OnTimer(_ state.Provider, tp timers.Provider, key string, timer timers.Context, emit func(kafkaio.Record)) {
	if fn.Repeat && timer.Family == fn.Quiet.Family {
		fn.Quiet.Set(tp, time.Now().Add(time.Minute))
	}
	emit(record(key, timer.Family, time.Time{}))
}

func tallying(name string, repeat bool) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		fn := &tallyFn{Sum: state.MakeValueState[int]("sum"), Quiet: timers.InProcessingTime("quiet"), Stale: timers.InEventTime("stale"), Repeat: repeat}
		numbers := beam.ParDo(s, keyed, kafkaio.Read(s, cluster, "in"))
		kafkaio.Write(s, cluster, "out", beam.ParDo(s.Scope(name), fn, numbers))
	}
}

func both(a, b weirtest.Pipeline) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		a(s, cluster)
		b(s, cluster)
	}
}

// chain reads the topic in, and keeps each record as its origin.
func chain(s beam.Scope, cluster kafkaio.Cluster) weir.Composer[kafkaio.Record] {
	return weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "in")).WithOrigin(dlq.KafkaOrigin)
}

// guarded applies a step, and writes to the topics out and dlq.
func guarded(step weir.Step[kafkaio.Record, kafkaio.Record], opts ...weir.Option) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		dlq.Write(s, cluster, "dlq", dlq.EndInTopic(s, cluster, "out", weir.Apply(chain(s, cluster), "Step", step, opts...)))
	}
}

// inflate gives as many bytes as its input's value says.
var inflate = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) {
	n, err := strconv.Atoi(string(r.Value))
	r.Value = []byte(strings.Repeat("x", n))
	return r, err
})

// service is down while its test says so. Only tests that are not parallel use it.
var service struct {
	down  bool
	calls int
}

func useService(t *testing.T, down bool) {
	service.down, service.calls = down, 0
	t.Cleanup(func() { service.down = false })
}

type callFn struct{}

func (*callFn) Process(_ context.Context, r kafkaio.Record, emit func(kafkaio.Record)) error {
	service.calls++
	if service.down {
		return weir.Transient(errors.New("the service is down"))
	}
	emit(r)
	return nil
}

var call = weir.StructFn[*callFn]()

// fatalOf returns the message with which a test fails, also in its clean-up.
func fatalOf(t *testing.T, test func(testing.TB)) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	return r.fatal
}

func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) { r.fatal += fmt.Sprintf(format, args...) }
