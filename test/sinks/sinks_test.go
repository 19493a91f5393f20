// Package sinks_test gives Failures to the Beam SDK's sinks, with no network.
package sinks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/avroio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/bigqueryio"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/parquetio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/linkedin/goavro/v2"

	"github.com/weirstream/weir"
)

func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	ptest.MainWithDefault(m, "prism")
}

func init() {
	register.Function1x2(jsonLine)
	register.Function1x2(avroLine)
}

var (
	noon = time.Date(2010, 12, 1, 12, 0, 0, 1000, time.UTC)
	bare = weir.Failure{PipelineStep: "Parse", InputElement: "a\nb", ExceptionType: "T", Timestamp: noon}
	full = weir.Failure{
		PipelineStep: "Enrich", InputElement: "in", OriginElement: "origin", HasOrigin: true,
		ExceptionType: "T", ExceptionMessage: "m", StackTrace: "s", Timestamp: noon, Attempts: 3,
		InputElementBytes: []byte{0xff, 0}, InputElementCoder: "a", OriginElementBytes: []byte{1}, OriginElementCoder: "b",
	}
)

func write(t *testing.T, sink func(beam.Scope, beam.PCollection)) {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	sink(s, beam.Create(s, bare, full))
	ptest.RunAndValidate(t, p)
}

func wantRows[T any](t *testing.T, got []T, want ...T) {
	t.Helper()
	anyOrder := cmpopts.SortSlices(func(a, b T) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
	if diff := cmp.Diff(want, got, anyOrder); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The pipeline is built and not run, since running it needs an account.
func TestBigQueryInfersAsgardesColumns(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	bigqueryio.Write(s, "project", "project:dataset.table", beam.Create(s, full))

	schema := must(bigquery.InferSchema(weir.Failure{}))
	row, _, err := (&bigquery.StructSaver{Schema: schema, Struct: full}).Save()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, field := range schema {
		got = append(got, fmt.Sprintf("%s %s required=%t %s", field.Name, field.Type, field.Required, must(json.Marshal(row[field.Name]))))
	}
	wantRows(t, got,
		`pipeline_step STRING required=true "Enrich"`,
		`input_element STRING required=true "in"`,
		`origin_element STRING required=true "origin"`,
		`has_origin BOOLEAN required=true true`,
		`exception_type STRING required=true "T"`,
		`exception_message STRING required=true "m"`,
		`stack_trace STRING required=true "s"`,
		`timestamp TIMESTAMP required=true "2010-12-01T12:00:00.000001Z"`,
		`attempts INTEGER required=true 3`,
		`input_element_bytes BYTES required=false "/wA="`,
		`input_element_coder STRING required=true "a"`,
		`origin_element_bytes BYTES required=false "AQ=="`,
		`origin_element_coder STRING required=true "b"`)
}

func jsonLine(f weir.Failure) (string, error) {
	line, err := json.Marshal(f)
	return string(line), err
}

func TestTextKeepsEveryField(t *testing.T) {
	path := filepath.Join(t.TempDir(), "failures.jsonl")
	write(t, func(s beam.Scope, failures beam.PCollection) {
		textio.Write(s, path, beam.ParDo(s, jsonLine, failures))
	})

	var got []weir.Failure
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		var f weir.Failure
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatal(err)
		}
		got = append(got, f)
	}
	wantRows(t, got, bare, full)
}

func TestParquetKeepsAllButTheTimestampAndTheBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "failures.parquet")
	write(t, func(s beam.Scope, failures beam.PCollection) { parquetio.Write(s, path, failures) })

	var want []any
	for _, f := range []weir.Failure{bare, full} {
		f.Timestamp, f.InputElementBytes, f.OriginElementBytes = time.Time{}, nil, nil
		want = append(want, must(jsonLine(f)))
	}
	p, s := beam.NewPipelineWithRoot()
	passert.Equals(s, beam.ParDo(s, jsonLine, parquetio.Read(s, path, reflect.TypeFor[weir.Failure]())), want...)
	ptest.RunAndValidate(t, p)
	if !strings.Contains(string(must(os.ReadFile(path))), "exception_message") {
		t.Error("the file has no column exception_message")
	}
}

// avroLine is the function that docs/failures.md shows.
func avroLine(f weir.Failure) (string, error) {
	f.HasOrigin = true // Avro's JSON has no plain null
	line, err := json.Marshal(f)
	return strings.NewReplacer(`_bytes":null`, `_bytes":""`, `_coder":null`, `_coder":""`).Replace(string(line)), err
}

func TestAvroTakesTheJSONUnderTheDocumentedSchema(t *testing.T) {
	_, schema, _ := strings.Cut(string(must(os.ReadFile("../../docs/failures.md"))), "```json\n")
	schema, _, _ = strings.Cut(schema, "```")
	dir := t.TempDir()
	inputOnly := bare
	inputOnly.InputElementBytes, inputOnly.InputElementCoder = []byte{2}, "c"
	write(t, func(s beam.Scope, failures beam.PCollection) {
		all := beam.Flatten(s, failures, beam.Create(s, inputOnly))
		avroio.Write(s, filepath.Join(dir, "failures"), schema, beam.ParDo(s, avroLine, all))
	})

	reader := must(goavro.NewOCFReader(strings.NewReader(string(must(os.ReadFile(must(filepath.Glob(dir + "/*.avro"))[0]))))))
	var got []string
	for reader.Scan() {
		var f weir.Failure
		if err := json.Unmarshal(must(json.Marshal(must(reader.Read()))), &f); err != nil {
			t.Fatal(err)
		}
		got = append(got, must(avroLine(f)))
	}
	wantRows(t, got, must(avroLine(bare)), must(avroLine(full)), must(avroLine(inputOnly)))
}
