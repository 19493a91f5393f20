package dofn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/keyed"
)

// Sender calls a step's function, and makes one KV<[]byte, U> of an element and that call's outputs.
// What cannot be encoded fails here, where the element and its origin are at hand. Its outputs are the KVs and the failures.
type Sender struct {
	Config guard.StepConfig
	Entry  OriginEntry
	Paired bool // The input is a KV<origin, T>.

	// At most one of these is set. With none, the key is the origin and the value is the element as it is.
	Keying    *Keying    `json:",omitempty"`
	Table     *Table     `json:",omitempty"`
	Aggregate *Aggregate `json:",omitempty"`

	lane     lane
	failures FailureEmitter
	origins  origins
	// in is the element in progress, and key and value what Accept has made of it.
	in    beam.T
	key   []byte
	value beam.U
}

// Keying is the part of a [Sender] whose function gives a key. Its value is an encoded [keyed.Element].
type Keying struct {
	Side keyed.Side

	keys, values *codec.Codec
	scratch      []byte
}

// Table is the part of a [Sender] whose step decodes a table's records. Its value is an encoded [keyed.Element].
type Table struct {
	Row    beam.EncodedType
	Hosted bool            `json:",omitempty"`
	Fields json.RawMessage `json:",omitempty"`

	rows *codec.Codec
}

// TableRecord is what a table needs to know of one of its records.
type TableRecord struct {
	Key       []byte
	Offset    int64
	Tombstone bool
}

// These are set by package kafkaio, whose Record this package cannot name.
var (
	RecordType     reflect.Type
	DescribeRecord func(record beam.T) TableRecord
	// SentAgain reports whether an origin is a record that has been replayed or resumed.
	SentAgain = func(beam.X) bool { return false }
)

var errNullKey = &failure.OwnError{Type: "weir.nullKeyError", Message: "the record has a null key, and so is no row of a table"}

// Check tells, at construction, whether the step can decode a table.
func (t *Table) Check(config *guard.StepConfig) error {
	b, err := blueprintOf(config, t.Hosted)
	if err == nil && (len(b.Sides) > 0 || b.EmitsAtFinish) {
		return errors.New("a table's step can have no side input, and no FinishBundle that takes an emitter")
	}
	return err
}

func (fn *Sender) parts() Step {
	step := stepWith(&fn.Config, Outlet{&fn.lane.guard, NoOutput, NoOutput})
	step.InOrder = fn.Table != nil
	return step
}

func (fn *Sender) methods(failures FailureEmitter) map[string]reflectx.Func {
	fn.failures, fn.lane = failures, lane{config: &fn.Config, entry: fn.Entry}
	if fn.Table != nil {
		fn.lane.fields = fn.Table.Fields
	}
	b, missing := blueprintOf(&fn.Config, fn.Table != nil && fn.Table.Hosted)
	fn.lane.blueprint = b

	input, emitters := []reflect.Type{beam.EventTimeType, beam.TType}, []reflect.Type{reflect.TypeFor[func([]byte, beam.U)](), failures.Type}
	if fn.Paired {
		input = slices.Insert(input, 1, beam.XType)
	}
	methods := methodSet{}
	methods.add(hosted.ProcessMethod, append(input, emitters...), fn.processElement)
	methods.add(hosted.TeardownMethod, nil, fn.lane.teardown)
	methods.add(hosted.SetupMethod, nil, func(ctx context.Context, _ []any) error {
		if missing != nil {
			return fn.Config.Named(missing)
		}
		return fn.setup(ctx)
	})
	if missing == nil {
		for _, name := range b.BundleMethods {
			methods.add(name, emitters, func(ctx context.Context, _ []any) error {
				fn.lane.owner.before(name)
				_, err := fn.lane.lifecycle(ctx, name)
				return err
			})
		}
	}
	return methods
}

func (fn *Sender) setup(ctx context.Context) error {
	if err := fn.lane.setup(ctx, nil); err != nil {
		return err
	}
	fn.lane.guard.CarryWith(fn)
	fn.lane.frame.Window, fn.origins = window.GlobalWindow{}, originsOf(&fn.Config)
	switch {
	case fn.Keying != nil:
		key := guard.Functions[fn.Config.Step]
		fn.Keying.keys, fn.Keying.values = codec.NewKey(key.Out), codec.New(key.In)
	case fn.Table != nil:
		fn.Table.rows = codec.New(fn.Table.Row.T)
	case fn.Aggregate != nil:
		fn.Aggregate.origins = fn.origins
		return fn.Aggregate.setup()
	}
	return nil
}

func (fn *Sender) processElement(ctx context.Context, args []any) (err error) {
	fn.lane.frame.Time, args = args[0].(beam.EventTime), args[1:]
	var origin beam.X
	if fn.Config.Origin != "" {
		origin = args[0]
	}
	if fn.Paired {
		args = args[1:]
	}
	fail := func(record failure.Record) { fn.failures.Call(args[2], record) }
	var record TableRecord
	if fn.in = args[0]; fn.Table != nil {
		record = DescribeRecord(fn.in)
	}
	switch {
	case fn.Table != nil && record.Key == nil:
		err = fn.lane.guard.Fail(ctx, origin, fn.in, errNullKey, fail)
	case record.Tombstone:
		err = fn.Accept(origin, nil)
	default:
		_, err = fn.lane.guard.Run(ctx, origin, fn.in, fail)
	}
	key, value := fn.key, fn.value
	fn.in, fn.key, fn.value = nil, nil, nil
	if value != nil {
		args[1].(func([]byte, beam.U))(key, value)
	}
	return err
}

// Accept implements [guard.Carrier].
func (fn *Sender) Accept(origin beam.X, outputs []beam.U) (err error) {
	var key []byte
	var value beam.U
	switch {
	case fn.Keying != nil:
		key, value, err = fn.Keying.pack(fn.origins, origin, fn.in, outputs[0])
	case fn.Table != nil:
		key, value, err = fn.Table.pack(DescribeRecord(fn.in), outputs)
	case fn.Aggregate != nil:
		key, value, err = fn.Aggregate.pack(origin, outputs[0], outputs[1])
	default:
		value = outputs[0]
		key, err = fn.origins.append([]byte{}, origin)
	}
	if err == nil {
		fn.key, fn.value = key, value
	}
	return err
}

func (k *Keying) pack(origins origins, origin beam.X, in beam.T, key beam.U) (short, element []byte, err error) {
	data, err := k.keys.Append(k.scratch[:0], "the key", key)
	keyEnd := len(data)
	if err == nil {
		data, err = origins.append(data, origin)
	}
	originEnd := len(data)
	if err == nil {
		data, err = k.values.Append(data, "the element", in)
	}
	if err != nil {
		return nil, nil, err
	}
	if cap(data) <= 64<<10 {
		k.scratch = data
	}
	return envelop(data[:keyEnd], keyed.Element{Side: k.Side, Origin: data[keyEnd:originEnd], Value: data[originEnd:]}, true)
}

// pack takes the last output for the row. A record that has none deletes its key, as a tombstone does.
func (t *Table) pack(record TableRecord, outputs []beam.U) (short, element []byte, err error) {
	e := keyed.Element{Side: keyed.Tombstone, Origin: codec.AppendOrdered(nil, record.Offset)}
	if len(outputs) > 0 {
		e.Side = keyed.Row
		if e.Value, err = t.rows.Append(nil, "the row", outputs[len(outputs)-1]); err != nil {
			return nil, nil, err
		}
	}
	return envelop(record.Key, e, false)
}

// envelop copies the key and the element into one allocation.
func envelop(key []byte, e keyed.Element, needsKey bool) (short, element []byte, err error) {
	short, long := keyed.ShortKey(key)
	if needsKey {
		e.LongKey = long
	}
	both := e.Append(append(make([]byte, 0, len(short)+e.MostBytes()), short...))
	if short, element = both[:len(short):len(short)], both[len(short):]; len(element) > codec.MostBytes {
		return nil, nil, failure.Unencodable(fmt.Sprintf("the element takes %d bytes with its key and its origin, and the limit is %d", len(element), codec.MostBytes))
	}
	return short, element, nil
}
