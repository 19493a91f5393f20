package weir_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	_ "github.com/weirstream/weir/runner"
)

// TestMain is the one place that chooses the runner. Every pipeline goes through
// ptest, so `go test . --runner=NAME` runs them all on any runner imported here.
func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	ptest.MainWithDefault(m, "prism")
}

// The steps that most tests share.
var (
	verbatim = weir.OriginFn(func(s string) string { return s })
	words    = weir.FlatMapFn(func(line string) ([]string, error) {
		if strings.Contains(line, "!") {
			return []string{"1000"}, errors.New("shouting")
		}
		return strings.Fields(line), nil
	})
	number = weir.MapFn(strconv.Atoi)
	even   = weir.FilterFn(func(n int) (bool, error) {
		if n < 0 {
			return true, errors.New("negative")
		}
		return n%2 == 0, nil
	})
	divide = weir.MapFn(func(n int) (int, error) { return 100 / n, nil })
)

func init() {
	register.DoFn3x1[beam.Window, beam.EventTime, beam.T, error](&recordFn{})
}

// job is a pipeline under test.
type job struct {
	t        *testing.T
	pipeline *beam.Pipeline
	root     beam.Scope
}

func newJob(t *testing.T) job {
	p, s := beam.NewPipelineWithRoot()
	return job{t: t, pipeline: p, root: s}
}

func (j job) run() {
	j.t.Helper()
	ptest.RunAndValidate(j.t, j.pipeline)
}

func start[T any](j job, elements ...T) weir.Composer[T] {
	return weir.Of[T](j.root, beam.CreateList(j.root, elements))
}

// record is an element as a DoFn after the composer saw it.
type record[T any] struct {
	Value     T
	EventTime int64
	Window    string
}

// recordFn writes to a file, so that tests assert outside the pipeline: unlike
// an assertion inside it, theirs cannot pass by never running.
type recordFn struct{ Path string }

func (fn *recordFn) ProcessElement(w beam.Window, t beam.EventTime, value beam.T) error {
	file, err := os.OpenFile(fn.Path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(record[beam.T]{value, t.Milliseconds(), fmt.Sprint(w)})
	return errors.Join(err, file.Close())
}

// sink gives a collection's elements once the job has run.
type sink[T any] struct {
	t    *testing.T
	path string
}

func collect[T any](j job, elements beam.PCollection) sink[T] {
	j.t.Helper()
	path := filepath.Join(j.t.TempDir(), "records")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		j.t.Fatal(err)
	}
	beam.ParDo0(j.root.Scope("Record"), &recordFn{Path: path}, elements)
	return sink[T]{t: j.t, path: path}
}

func collectResult[T any](j job, c weir.Composer[T]) (sink[T], sink[weir.Failure]) {
	j.t.Helper()
	result := c.Result()
	return collect[T](j, result.Output), collect[weir.Failure](j, result.Failures)
}

func (s sink[T]) records() []record[T] {
	s.t.Helper()
	data, err := os.ReadFile(s.path)
	if err != nil {
		s.t.Fatal(err)
	}
	var records []record[T]
	for line := range strings.Lines(string(data)) {
		var r record[T]
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			s.t.Fatal(err)
		}
		records = append(records, r)
	}
	return records
}

func (s sink[T]) values() []T {
	s.t.Helper()
	var values []T
	for _, r := range s.records() {
		values = append(values, r.Value)
	}
	return values
}

func (s sink[T]) only() T {
	s.t.Helper()
	values := s.values()
	if len(values) != 1 {
		s.t.Fatalf("got %d elements, want one: %+v", len(values), values)
	}
	return values[0]
}

func (s sink[T]) want(want ...T) {
	s.t.Helper()
	wantInAnyOrder(s.t, s.values(), want)
}

// wantFailures takes each failure as "step(input)" or "step(input) from origin".
func wantFailures(s sink[weir.Failure], want ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.values() {
		text := fmt.Sprintf("%s(%s)", f.PipelineStep, f.InputElement)
		if f.HasOrigin {
			text += " from " + f.OriginElement
		}
		got = append(got, text)
	}
	wantInAnyOrder(s.t, got, want)
}

func wantInAnyOrder[T any](t *testing.T, got, want []T) {
	t.Helper()
	sorted := func(values []T) []T {
		return slices.SortedFunc(slices.Values(values), func(a, b T) int {
			return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
		})
	}
	if diff := cmp.Diff(sorted(want), sorted(got)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// wantRefused checks that applying step as "Step" panics with its name and parts.
func wantRefused[In, Out any](t *testing.T, c weir.Composer[In], step weir.Step[In, Out], parts ...string) {
	t.Helper()
	wantPanic(t, func() { weir.Apply(c, "Step", step) }, append(parts, `weir: step "Step": `)...)
}

func wantPanic(t *testing.T, mistake func(), parts ...string) {
	t.Helper()
	defer func() {
		t.Helper()
		wantContains(t, fmt.Sprint(recover()), parts...)
	}()
	mistake()
}

// refusal returns the message that build panics with.
func refusal(build func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	build()
	return ""
}
