package model

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// brittle has a coder that fails for the text "error", and panics for "panic".
type brittle struct{ Text string }

func (b brittle) String() string { return b.Text }

var brittleEncodings atomic.Int64

func encodeBrittle(b brittle) ([]byte, error) {
	brittleEncodings.Add(1)
	switch b.Text {
	case "error":
		return nil, errors.New("it is brittle")
	case "panic":
		panic("it has shattered")
	}
	return []byte(b.Text), nil
}

func decodeBrittle(data []byte) brittle { return brittle{string(data)} }

func longer(a, b brittle) brittle {
	if len(b.Text) > len(a.Text) {
		return b
	}
	return a
}

func init() {
	beam.RegisterCoder(reflect.TypeFor[brittle](), encodeBrittle, decodeBrittle)
	steps.Declare(longer, describeEncoded, yearOf, yearOfValue, yearOfField, sizeOfBlob)
}

func eachWord[T any](of func(word string) T) func(string) ([]T, error) {
	return func(line string) (out []T, _ error) {
		for word := range strings.FieldsSeq(line) {
			out = append(out, of(word))
		}
		return out, nil
	}
}

var (
	asItIs        = weir.OriginFn(func(line string) string { return line })
	brittleOrigin = weir.OriginFn(brittle.String)
	brittleWords  = weir.FlatMapFn(eachWord(func(w string) brittle { return brittle{w} }))
	brittleKeys   = weir.FlatMapFn(eachWord(func(w string) weir.KV[brittle, int] { return weir.KV[brittle, int]{Key: brittle{w}, Value: 1} }))
	brittleValues = weir.FlatMapFn(eachWord(func(w string) weir.KV[string, brittle] { return weir.KV[string, brittle]{Key: "k", Value: brittle{w}} }))
	brittleList   = weir.MapFn(eachWord(func(w string) brittle { return brittle{w} }))
	adaptedWords  = weir.AdaptFn[string, brittle](func(line string, emit func(brittle)) {
		for word := range strings.FieldsSeq(line) {
			emit(brittle{word})
		}
	})
	brittleText = weir.MapFn(func(b brittle) (string, error) { return b.Text, nil })
	keepBrittle = weir.FilterFn(func(brittle) (bool, error) { return true, nil })
)

// brittleLines has good lines behind the bad ones, which a coder's leftovers would spoil.
func brittleLines(j *harness.Job) weir.Composer[string] {
	return weir.Of[string](j.S, beam.Create(j.S, "a", "lost error lost", "bb a", "lost panic", "ccc")).WithOrigin(asItIs)
}

func TestAnOutputThatCannotBeEncodedIsAFailureOfItsStep(t *testing.T) {
	for name, build := range map[string]func(j *harness.Job, c weir.Composer[string]) weir.Result{
		"Reshuffle": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.Apply(c, "Make", brittleWords).Reshuffle("Shuffle").Result()
			j.Expect(res.Output, "a", "bb", "a", "ccc")
			return res
		},
		"a slice": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.Apply(c, "Make", brittleList).Reshuffle("Shuffle").Result()
			j.Expect(res.Output, "[a]", "[bb a]", "[ccc]")
			return res
		},
		"Flatten, beside a fused step": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.Apply(c, "Make", adaptedWords).Result()
			j.Expect(beam.Flatten(j.S, res.Output, beam.Create(j.S, brittle{"z"})), "a", "bb", "a", "ccc", "z")
			j.Expect(res.Output, "a", "bb", "a", "ccc")
			return res
		},
		"GroupByKey, in many windows": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.ResultKV(weir.Apply(weir.Apply(c, "Stamp", atSixty), "Make", brittleValues))
			windowed := beam.WindowInto(j.S, window.NewSlidingWindows(time.Second, 9*time.Second), res.Output)
			j.ExpectAll(beam.GroupByKey(j.S, windowed), slices.Repeat([]string{"k: [a a bb ccc]"}, 9))
			return res
		},
		"CoGroupByKey": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.ResultKV(weir.Apply(c, "Make", brittleValues))
			j.Expect(beam.CoGroupByKey(j.S, res.Output, res.Output), "k: [a a bb ccc] [a a bb ccc]")
			return res
		},
		"the key of a Combine": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.ResultKV(weir.Apply(c, "Make", brittleKeys))
			j.Expect(beam.CombinePerKey(j.S, steps.Add, res.Output), "a: 2", "bb: 1", "ccc: 1")
			return res
		},
		"the accumulator of a Combine": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.Apply(c, "Make", brittleWords).Result()
			j.Expect(beam.Combine(j.S, longer, res.Output), "ccc")
			return res
		},
		"DropKey": func(j *harness.Job, c weir.Composer[string]) weir.Result {
			res := weir.ResultKV(weir.Apply(c, "Make", brittleValues))
			j.Expect(beam.Reshuffle(j.S, beam.DropKey(j.S, res.Output)), "a", "bb", "a", "ccc")
			return res
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			res := build(j, brittleLines(j))
			j.Expect(beam.ParDo(j.S, failureSummary, res.Failures), "Make weir.encodingError from lost error lost", "Make weir.encodingError from lost panic")
			j.Run()
		})
	}
}

func describeEncoded(f weir.Failure) string {
	return fmt.Sprintf("%s, %d and %d bytes: %s", f.PipelineStep, len(f.InputElementBytes), len(f.OriginElementBytes), f.ExceptionMessage)
}

func TestAFailureGetsThroughThoughItsInputOrOriginCannotBeEncoded(t *testing.T) {
	j := harness.NewJob(t, 1)
	words := weir.Apply(weir.Of[string](j.S, beam.Create(j.S, "a panic")), "Make", brittleWords).With(weir.EncodeElements())
	kept := weir.Apply(words, "Keep", keepBrittle).Reshuffle("Shuffle").Result()
	j.Expect(kept.Output, "a")
	j.Expect(beam.ParDo(j.S, describeEncoded, kept.Failures), "Keep, 0 and 0 bytes: an output of type model.brittle cannot be encoded: panic: it has shattered")
	texts := weir.Apply(words.WithOrigin(brittleOrigin), "Text", brittleText).Reshuffle("Shuffle").Result()
	j.Expect(texts.Output, "a")
	j.Expect(beam.ParDo(j.S, describeEncoded, texts.Failures),
		"Text, 0 and 0 bytes: an output of type string, together with its origin, cannot be encoded: panic: it has shattered")
	j.Run()
}

func TestAnOutputIsEncodedOnce(t *testing.T) {
	j := harness.NewJob(t, 1)
	lines := weir.Of[string](j.S, beam.Create(j.S, "a b c", "a"))
	j.Expect(weir.Apply(lines, "Words", brittleWords).Reshuffle("Shuffle").Result().Output, "a", "b", "c", "a")
	j.Expect(beam.GroupByKey(j.S, weir.ResultKV(weir.Apply(lines, "Values", brittleValues)).Output), "k: [a a b c]")
	beam.CombinePerKey(j.S, steps.Add, weir.ResultKV(weir.Apply(lines, "Keys", brittleKeys)).Output)
	brittleEncodings.Store(0)
	j.Run()
	// Each of the four words is encoded for each branch, and the three keys also leave with their accumulators.
	if got := brittleEncodings.Load(); got != 3*4+3 {
		t.Errorf("the coder was called %d times, want 15", got)
	}
}

var (
	// blobs makes outputs of the sizes, in KiB, that a line lists.
	blobs = weir.FlatMapFn(eachWord(func(kib string) []byte {
		n, _ := strconv.Atoi(kib)
		return make([]byte, n<<10)
	}))
	keepBlobs = weir.FilterFn(func([]byte) (bool, error) { return true, nil })
	blobSize  = weir.InputFn(sizeOfBlob)
)

func sizeOfBlob(blob []byte) string { return strconv.Itoa(len(blob) >> 10) }

func TestAnOutputOverTheSizeLimitIsAFailure(t *testing.T) {
	j := harness.NewJob(t, 1)
	// The first two lines have more outputs than the runner keeps encoded.
	lines := weir.Of[string](j.S, beam.Create(j.S, "3000 2000 1 2", "3000 2000 1 66560", "7"))
	made := weir.Apply(lines, "Make", blobs).Reshuffle("Shuffle").Result()
	j.Expect(beam.ParDo(j.S, sizeOfBlob, made.Output), "3000", "2000", "1", "2", "7")
	const tooLarge = ", 0 and 0 bytes: an output of type []uint8 cannot be encoded: it takes 68157444 bytes, and the limit is 68091904"
	j.Expect(beam.ParDo(j.S, describeEncoded, made.Failures), "Make"+tooLarge)

	// This failure would be too large itself with its encoded input.
	huge := weir.Apply(weir.Of[string](j.S, beam.Create(j.S, "66560")), "Huge", blobs)
	kept := weir.Apply(huge, "Keep", keepBlobs, weir.EncodeElements(), blobSize).Reshuffle("Shuffle").Result()
	j.Expect(beam.ParDo(j.S, describeEncoded, kept.Failures), "Keep"+tooLarge)
	j.Run()
}

type dated struct{ At time.Time }

var (
	toTime      = weir.MapFn(func(seconds int64) (time.Time, error) { return time.Unix(seconds, 0).UTC(), nil })
	toKeyedTime = weir.MapFn(func(at time.Time) (weir.KV[string, time.Time], error) {
		return weir.KV[string, time.Time]{Key: "k", Value: at}, nil
	})
	toDated = weir.MapFn(func(at time.Time) (dated, error) { return dated{at}, nil })
)

func yearOf(at time.Time) int                { return at.Year() }
func yearOfValue(_ string, at time.Time) int { return at.Year() }
func yearOfField(d dated) int                { return d.At.Year() }

func TestMillisecondsTakenForSecondsCrossAShuffle(t *testing.T) {
	j := harness.NewJob(t, 2)
	times := weir.Apply(weir.Of[int64](j.S, beam.Create(j.S, int64(1_700_000_000), int64(1_700_000_000_000))), "Time", toTime)
	keyed, rows := weir.Apply(times, "Key", toKeyedTime), weir.Apply(times, "Row", toDated)
	j.Expect(beam.ParDo(j.S, yearOf, times.Reshuffle("Bare").Result().Output), "2023", "55840")
	j.Expect(beam.ParDo(j.S, yearOfValue, weir.ResultKV(keyed.Reshuffle("InKV")).Output), "2023", "55840")
	j.Expect(beam.ParDo(j.S, yearOfValue, beam.Reshuffle(j.S, weir.ResultKV(keyed).Output)), "2023", "55840")
	j.Expect(beam.ParDo(j.S, yearOfField, rows.Reshuffle("InRow").Result().Output), "2023", "55840")
	j.Run()
}

var (
	atSixty = weir.AdaptFn[string, string](func(line string) (beam.EventTime, string) { return 60_000, line })
	atItsMs = weir.AdaptFn[int64, weir.KV[int64, int]](func(ms int64) (beam.EventTime, weir.KV[int64, int]) {
		return beam.EventTime(ms), weir.KV[int64, int]{Key: ms, Value: 1}
	})
	msOrigin = weir.OriginFn(func(ms int64) string { return strconv.FormatInt(ms, 10) })
)

func TestAnEventTimeInNoWindowIsAFailureAndAnyOtherIsCarried(t *testing.T) {
	first, last := int64(mtime.MinTimestamp), int64(mtime.EndOfGlobalWindowTime)
	carried, refused := []int64{first, first + 1, -1e15, -1, 1_700_000_000_000_000, last}, []int64{math.MinInt64, first - 1, last + 1, int64(mtime.MaxTimestamp), math.MaxInt64}
	j := harness.NewJob(t, 2)
	in := weir.Of[int64](j.S, beam.CreateList(j.S, slices.Concat(carried, refused))).WithOrigin(msOrigin)
	c := weir.Apply(in, "Stamp", atItsMs)
	var sums, failures []string
	for _, ms := range carried {
		sums = append(sums, fmt.Sprint(ms, ": 1"))
	}
	for _, ms := range refused {
		failures = append(failures, fmt.Sprint("Stamp weir.encodingError from ", ms))
	}
	j.ExpectAll(beam.ParDo(j.S, failureSummary, c.Result().Failures), failures)
	for _, fn := range []*window.Fn{window.NewGlobalWindows(), tenSeconds, window.NewSessions(48 * time.Hour)} {
		j.ExpectAll(beam.CombinePerKey(j.S, steps.Add, weir.ResultKV(c.WindowInto(string(fn.Kind), fn)).Output), sums)
	}
	j.RequireDrops(j.Run(), 0, 0)
}

// pairer holds its words back until it has two.
type pairer struct{ held []string }

func (b *pairer) ProcessElement(word string, emit func(brittle)) {
	b.held = append(b.held, word)
	if len(b.held) == 2 {
		b.FinishBundle(emit)
	}
}

func (b *pairer) FinishBundle(emit func(brittle)) {
	for _, word := range b.held {
		emit(brittle{word})
	}
	b.held = nil
}

var inBatches = weir.AdaptDoFn[string, brittle, *pairer]()

func TestABatchWithAnOutputThatCannotBeEncodedStopsTheJobAndIsNotLost(t *testing.T) {
	j := harness.NewJob(t, 1)
	weir.Apply(weir.Of[string](j.S, beam.Create(j.S, "error", "b")), "Batch", inBatches(&pairer{})).Reshuffle("Shuffle").Result()
	j.Fails(`step "Batch"`, "it is brittle", "may be those of any element")
}
