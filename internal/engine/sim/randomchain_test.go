package sim_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

// parcel goes through the random chains. Its text grows with each step, and decides what happens to it there.
type parcel struct {
	Text  string
	Parts []int64
}

type parcels []parcel

// parcelCalls has every call of a step, in order, and parcelTries counts those for each text.
var (
	parcelCalls []string
	parcelTries map[string]int
)

func hashOfText(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// fate notes a call. It returns a number that depends on the text alone, or fails in one of several ways.
func fate(step, text string) (uint32, error) {
	call := step + " " + text
	parcelCalls = append(parcelCalls, call)
	parcelTries[call]++
	switch n := hashOfText(call); n % 23 {
	case 0:
		return 0, errors.New("refused: " + text)
	case 1:
		panic("broken: " + text)
	case 2:
		return 0, weir.Transient(errors.New("away for good"))
	case 3:
		if parcelTries[call]%2 == 1 {
			return 0, weir.Transient(errors.New("away once"))
		}
		fallthrough
	default:
		return n / 23, nil
	}
}

func (p parcel) then(mark string) parcel {
	return parcel{p.Text + mark, append(slices.Clip(p.Parts), int64(len(p.Text)))}
}

func wrapParcel(p parcel) (kafkaio.Record, error) {
	n, err := fate("wrap", p.Text)
	r := kafkaio.Record{Value: fmt.Append(nil, p)}
	switch n % 6 {
	case 0:
		r.Key, r.Headers = []byte{}, []kafkaio.Header{{Key: "empty", Value: []byte{}}, {Key: "null"}}
	case 1:
		r.Key, r.Timestamp = []byte(p.Text), time.UnixMilli(int64(n))
	case 2:
		r.Topic, r.Partition, r.Value = "elsewhere", 1, nil
	case 3:
		if n%60 == 3 {
			r.Key = make([]byte, bundle.MostWritten)
		}
	}
	return r, err
}

// stamper is a struct step that tells what it knows of its element.
type stamper struct{ Mark string }

func (s *stamper) Process(ctx context.Context, p parcel, emit func(parcel)) error {
	beam.NewCounter("stamps", s.Mark).Inc(ctx, 1)
	emit(p.then(fmt.Sprint(s.Mark, weir.EventTime(ctx), weir.Window(ctx).MaxTimestamp())))
	n, err := fate("stamp", p.Text)
	if n%4 == 0 {
		emit(p.then("again"))
	}
	return err
}

var (
	unwrapStep = weir.MapFn(func(r kafkaio.Record) (parcel, error) {
		text := fmt.Sprintf("%s/%d/%d %q %t %q %t %q %d", r.Topic, r.Partition, r.Offset, r.Key, r.Key == nil, r.Value, r.Value == nil, r.Headers, r.Timestamp.UnixMilli())
		_, err := fate("unwrap", text)
		return parcel{Text: text}, err
	})
	keepRecordStep = weir.FilterFn(func(r kafkaio.Record) (bool, error) {
		n, err := fate("keep record", string(r.Value))
		return n%5 > 0, err
	})
	markStep = weir.MapFn(func(p parcel) (parcel, error) {
		_, err := fate("mark", p.Text)
		return p.then("m"), err
	})
	keepStep = weir.FilterFn(func(p parcel) (bool, error) {
		n, err := fate("keep", p.Text)
		return n%5 > 0, err
	})
	splitStep = weir.FlatMapFn(func(p parcel) ([]parcel, error) {
		n, err := fate("split", p.Text)
		return []parcel{p.then("a"), p.then("b"), p.then("c")}[:n%4], err
	})
	pointStep = weir.FlatMapFn(func(p parcel) ([]*parcel, error) {
		n, err := fate("point", p.Text)
		return []*parcel{&p, nil}[:1+n%8/7], err
	})
	followStep    = weir.MapFn(func(p *parcel) (parcel, error) { return p.then("p"), nil })
	stampStep     = weir.StructFn[*stamper]()
	wrapStep      = weir.MapFn(wrapParcel)
	wrapTwiceStep = weir.FlatMapFn(func(p parcel) ([]kafkaio.Record, error) {
		first, err := wrapParcel(p)
		second, _ := wrapParcel(p.then("2"))
		return []kafkaio.Record{first, second}, err
	})
	packStep   = weir.MapFn(func(p parcel) (parcels, error) { return parcels{p, p.then("n")}, nil })
	unpackStep = weir.FlatMapFn(func(all parcels) ([]parcel, error) {
		_, err := fate("unpack", all[0].Text)
		return all, err
	})
	pairStep = weir.MapFn(func(p parcel) (pair weir.KV[string, *parcel], err error) {
		n, err := fate("pair", p.Text)
		if n%8 > 0 {
			pair.Value = &p
		}
		return pair, err
	})
	unpairStep = weir.MapFn(func(pair weir.KV[string, *parcel]) (parcel, error) { return pair.Value.then("v"), nil })
	stopStep   = weir.MapFn(func(p parcel) (parcel, error) {
		_, err := checkParcel(p)
		return p, weir.Fatal(err)
	})
	// scribbleStep changes its input, which a sink may get too.
	scribbleStep = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) { return scribble(r), nil })
	parcelOrigin = weir.OriginFn(func(p parcel) string { return "from " + p.Text })
)

func init() {
	register.Function3x1(failureRecord)
	register.Function1x1(parcelRecord)
	register.Function1x1(scribble)
	register.Function1x2(checkParcel)
}

// ownFrame is one of the frames with which a panic's stack ends. They name the way by which the step was called.
var ownFrame = regexp.MustCompile(`(?m)^.*/internal/compose/.*\n\t.*\n`)

func failureRecord(w beam.Window, at beam.EventTime, f weir.Failure) kafkaio.Record {
	f.Timestamp, f.StackTrace = time.Time{}, ownFrame.ReplaceAllString(f.StackTrace, "a frame of Weir\n")
	return kafkaio.Record{Value: fmt.Appendf(nil, "%v %v %+v", w, at, failureFields(f))}
}

// failureFields has no methods, and so prints in full.
type failureFields weir.Failure

func parcelRecord(p parcel) kafkaio.Record { return kafkaio.Record{Value: []byte(p.Text)} }

func scribble(r kafkaio.Record) kafkaio.Record {
	if len(r.Value) > 0 {
		r.Value[0]++
	}
	return r
}

// checkParcel seldom fails, since that stops the job.
func checkParcel(p parcel) (parcel, error) {
	if hashOfText(p.Text)%50 == 0 {
		return p, errors.New("stopped at " + p.Text)
	}
	return p, nil
}

// randomChain reads the topic "in", and writes "out", "aside" and "failures".
func randomChain(s beam.Scope, r *rand.Rand) {
	options := func() []weir.Option {
		all := []weir.Option{
			weir.Retry(2, time.Nanosecond, time.Nanosecond), weir.EncodeElements(), weir.MaxConsecutiveFailures(3),
			weir.MaxFailureShare(0.99, 1000), weir.Timeout(time.Hour), weir.Resumable(), weir.PauseOnOutage(3, time.Second, time.Second),
		}
		return slices.DeleteFunc(all, func(weir.Option) bool { return r.IntN(5) > 0 })
	}
	read := kafkaio.Read(s, nowhere, "in")
	if r.IntN(5) == 0 {
		read = beam.ParDo(s, scribble, read)
	}
	records := weir.Of[kafkaio.Record](s, read)
	if r.IntN(4) > 0 {
		records = records.WithOrigin(dlq.KafkaOrigin)
	}
	if r.IntN(4) == 0 {
		records = records.With(weir.Resumable())
	}
	if r.IntN(3) == 0 {
		records = weir.Apply(records, "KeepRecord", keepRecordStep, options()...)
	}
	c := weir.Apply(records, "Unwrap", unwrapStep, options()...)
	for i := range r.IntN(7) {
		switch name := fmt.Sprint("Step", i); r.IntN(17) {
		case 0, 1:
			c = weir.Apply(c, name, markStep, options()...)
		case 2, 3:
			c = weir.Apply(c, name, keepStep, options()...)
		case 4, 5:
			c = weir.Apply(c, name, splitStep, options()...)
		case 6, 7:
			c = weir.Apply(c, name, stampStep(&stamper{Mark: name}), options()...)
		case 8:
			c = weir.Apply(weir.Apply(c, name, pointStep), name+"Follow", followStep)
		case 9:
			c = weir.Apply(c.WithoutOrigin().WithOrigin(parcelOrigin), name, markStep)
		case 10:
			c = weir.Apply(c.WithoutOrigin().WithCopiedOrigin(parcelOrigin), name, markStep)
		case 11:
			c = weir.Apply(c.WithoutOrigin(), name, markStep)
		case 12:
			kafkaio.Write(s.Scope(name), nowhere, "aside", beam.ParDo(s.Scope(name), parcelRecord, c.Result().Output))
		case 13:
			if r.IntN(2) == 0 {
				c = c.Reshuffle(name)
			} else {
				c = c.WindowInto(name, beamwindow.NewSlidingWindows(time.Hour, 2*time.Hour))
			}
		case 14:
			c = weir.Apply(weir.Apply(c, name, packStep), name+"Unpack", unpackStep, options()...)
		case 15:
			c = weir.Apply(weir.Apply(c, name, pairStep, options()...), name+"Unpair", unpairStep)
		case 16:
			if r.IntN(2) == 0 {
				c = weir.Apply(c, name, stopStep)
			} else {
				beam.ParDo(s.Scope(name), checkParcel, c.Result().Output)
			}
		}
	}
	records = weir.Apply(c, "Wrap", []weir.Step[parcel, kafkaio.Record]{wrapStep, wrapTwiceStep}[r.IntN(2)], options()...)
	if r.IntN(4) == 0 {
		kafkaio.Write(s.Scope("Scribbled"), nowhere, "aside", weir.Apply(records, "Scribble", scribbleStep).Result().Output)
	}
	var failures beam.PCollection
	if r.IntN(3) == 0 {
		failures = dlq.EndInTopic(s, nowhere, "out", records)
	} else {
		result := records.Result()
		out := result.Output
		if failures = result.Failures; r.IntN(3) == 0 {
			out = beam.Flatten(s, out, out)
		}
		kafkaio.Write(s.Scope("Out"), nowhere, "out", out)
	}
	kafkaio.Write(s.Scope("Failures"), nowhere, "failures", beam.ParDo(s, failureRecord, failures))
}

// strictTopics is a spec.StandIn whose topics refuse large records, and perhaps those with no key.
type strictTopics struct{ compacted bool }

func (s strictTopics) Rules() spec.Rules {
	return spec.Rules{Known: true, Size: 400, NeedsKey: s.compacted}
}
func (strictTopics) Partitions(string) int { return 1 }
func (strictTopics) Present() time.Time    { return time.UnixMilli(0) }
