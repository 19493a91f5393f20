package codec

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// plain has over eight fields, so that the bits for nil take two bytes.
type plain struct {
	First []byte
	Text  string
	Flag  bool
	Float float64
	Int   int
	Int32 int32
	Int64 int64
	Time  time.Time
	Last  []byte
}

func randomPlain(r *rand.Rand) plain {
	someBytes := func() []byte {
		return [][]byte{nil, {}, {0xff}, bytes.Repeat([]byte{byte(r.Int())}, r.IntN(300))}[r.IntN(4)]
	}
	number := func() int64 { return int64(r.Uint64()) >> r.IntN(64) }
	return plain{
		First: someBytes(), Text: string(someBytes()), Flag: r.IntN(2) == 0, Float: []float64{r.NormFloat64(), math.Inf(-1), 0}[r.IntN(3)],
		Int: int(number()), Int32: int32(number()), Int64: number(), Time: time.Unix(number()>>24, r.Int64N(1e9)).UTC(), Last: someBytes(),
	}
}

func TestARowHasTheBytesAndValuesOfBeamsCoder(t *testing.T) {
	random, typ := rand.New(rand.NewPCG(1, 2)), reflect.TypeFor[plain]()
	row, encoder, decoder := NewRow(typ), beam.NewElementEncoder(typ), beam.NewElementDecoder(typ)
	for range 500 {
		value := randomPlain(random)
		var want bytes.Buffer
		if err := encoder.Encode(value, &want); err != nil {
			t.Fatal(err)
		}
		got, ok := row.Append([]byte("before"), value)
		if !ok || string(got) != "before"+want.String() {
			t.Fatalf("%+v is %q (%t), want %q", value, got, ok, want.Bytes())
		}
		data := append(got[len("before"):], "after"...)
		if _, _, ok := row.Read(data[:random.IntN(want.Len())]); ok {
			t.Fatalf("a part of %+v was read", value)
		}
		read, rest, ok := row.Read(data)
		if string(rest) != "after" {
			t.Fatalf("%q is left after %+v", rest, value)
		}
		clear(data)
		if wanted, err := decoder.Decode(&want); err != nil || !ok || !reflect.DeepEqual(read, wanted) {
			t.Fatalf("read %+v (%t), want %+v (%v)", read, ok, wanted, err)
		}
	}
}

type provided struct{ N int64 }

func TestAnyOtherTypeIsLeftToBeam(t *testing.T) {
	coder.RegisterSchemaProviders(reflect.TypeFor[provided](),
		func(reflect.Type) (func(any, io.Writer) error, error) {
			return func(any, io.Writer) error { return nil }, nil
		},
		func(reflect.Type) (func(io.Reader) (any, error), error) {
			return func(io.Reader) (any, error) { return provided{}, nil }, nil
		})
	for _, value := range []any{provided{}, &plain{}, struct{ D time.Duration }{}, struct{ P *int }{}, struct{ time.Time }{}, struct{ n int }{1}, struct{ P plain }{}} {
		if NewRow(reflect.TypeOf(value)) != nil {
			t.Errorf("%T has a Row", value)
		}
	}
	if _, ok := NewRow(reflect.TypeFor[plain]()).Append(nil, provided{}); ok {
		t.Error("a value of another type was encoded")
	}
}
