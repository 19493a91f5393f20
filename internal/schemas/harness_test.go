package schemas_test

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/testing/protocmp"

	avroformat "github.com/weirstream/weir/internal/schemas/avro"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/jsonschema"
	"github.com/weirstream/weir/internal/schemas/settings"
	"github.com/weirstream/weir/internal/schemas/view"
)

// fixture is a registry of a test's own.
type fixture struct {
	testing.TB
	*srfake.Registry
}

func newFixture(t testing.TB) fixture {
	f := fixture{t, srfake.New(srfake.WithGlobalCompat(sr.CompatNone))}
	t.Cleanup(f.Close)
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// register returns the bytes that a payload of the schema starts with.
func (f fixture) register(subject string, language sr.SchemaType, text string, references ...sr.SchemaReference) []byte {
	f.Helper()
	id, _, err := f.RegisterSchema(subject, sr.Schema{Type: language, Schema: text, References: references})
	f.check(err)
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(id))[:5:5]
}

// avro registers a schema, and writes a value with the bare library.
func (f fixture) avro(schema string, value any) codec.Encoded {
	f.Helper()
	data, err := avro.MustParse(schema).AppendEncode(f.register("orders-value", sr.TypeAvro, schema), value)
	f.check(err)
	return codec.Encoded{Data: data}
}

// settings takes each as name=value.
func (f fixture) settings(given ...string) *settings.Settings {
	f.Helper()
	source := settings.Source{Given: map[string][]byte{"url": []byte(f.URL())}}
	for _, setting := range given {
		name, value, _ := strings.Cut(setting, "=")
		source.Given[name] = []byte(value)
	}
	s, err := source.Load()
	f.check(err)
	return s
}

func (f fixture) viewer() *view.Viewer {
	v, err := view.Open(f.settings())
	f.check(err)
	f.Cleanup(v.Close)
	return v
}

func (f fixture) file(path string) string {
	text, err := os.ReadFile(path)
	f.check(err)
	return string(text)
}

func open[T any](f fixture, format codec.Format[T], given ...string) codec.Codec[T] {
	f.Helper()
	c, err := format.Open(codec.Use{Settings: f.settings(given...), Part: codec.Value})
	f.check(err)
	f.Cleanup(c.Close)
	return c
}

func avroOf[T any](schema string, references ...codec.Reference) codec.Format[T] {
	return avroformat.Format[T](framed.Given(sr.TypeAvro, schema, references))
}

func jsonOf[T any](schema string, references ...codec.Reference) codec.Format[T] {
	return jsonschema.Format[T](framed.Given(sr.TypeJSON, schema, references))
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		f.Fatalf("(-want +got):\n%s", diff)
	}
}

func wantDecoded[T any](f fixture, c codec.Codec[T], e codec.Encoded, want T) {
	f.Helper()
	got, err := c.Decode(f.Context(), e)
	f.check(err)
	f.equal(got, want)
}

func encode[T any](f fixture, c codec.Codec[T], value T) codec.Encoded {
	f.Helper()
	e, err := c.Encode(f.Context(), "orders", value)
	f.check(err)
	return e
}

// blameless stands for an error that is no fault of the record.
const blameless codec.Kind = "blameless"

// fails returns the function that checks the results of a call.
func fails[T any](f fixture, want codec.Kind, cause string) func(T, error) {
	return func(_ T, err error) {
		f.Helper()
		got := blameless
		if fault, ok := errors.AsType[*codec.Fault](err); ok {
			got = fault.Kind
		}
		if err == nil || got != want || !strings.Contains(err.Error(), cause) {
			f.Errorf("got %s: %v\nwant %s: …%s…", got, err, want, cause)
		}
	}
}

func wantFault[T any](f fixture, c codec.Codec[T], data []byte, want codec.Kind, cause string) {
	f.Helper()
	fails[T](f, want, cause)(c.Decode(f.Context(), codec.Encoded{Data: data}))
}

func wantUnwritten[T any](f fixture, c codec.Codec[T], value T, want codec.Kind, cause string) {
	f.Helper()
	fails[codec.Encoded](f, want, cause)(c.Encode(f.Context(), "orders", value))
}

func (f fixture) wantUnshown(data []byte, cause string) {
	f.Helper()
	fails[view.Shown](f, codec.BadPayload, cause)(f.viewer().Show(f.Context(), codec.Encoded{Data: data}))
}

// allocatesUnder counts for the whole process, so no test here is parallel.
func (f fixture) allocatesUnder(mebibytes uint64, call func()) {
	f.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	if got := (after.TotalAlloc - before.TotalAlloc) >> 20; got >= mebibytes {
		f.Errorf("it has allocated %d MiB, want under %d", got, mebibytes)
	}
}

// record returns the schema of an Avro record with fields in JSON.
func record(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + `]}`
}

func field(name, schema string, more ...string) string {
	return `{"name":"` + name + `","type":` + strings.Join(append([]string{schema}, more...), ",") + `}`
}

type object = map[string]any
