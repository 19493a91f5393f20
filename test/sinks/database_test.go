package sinks_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/databaseio"
)

var columns = strings.Fields(`pipeline_step input_element origin_element has_origin exception_type exception_message
	stack_trace timestamp attempts input_element_bytes input_element_coder origin_element_bytes origin_element_coder`)

func init() { sql.Register("file", table("")) }

// table is a driver, its connection, statement and rows in one. It has the columns
// above, and writes inserted rows to the file that the data source names.
type table string

func (table) Open(path string) (driver.Conn, error)       { return table(path), nil }
func (t table) Prepare(string) (driver.Stmt, error)       { return t, nil }
func (table) Begin() (driver.Tx, error)                   { return nil, errors.ErrUnsupported }
func (table) Close() error                                { return nil }
func (table) NumInput() int                               { return -1 }
func (t table) Query([]driver.Value) (driver.Rows, error) { return t, nil }
func (table) Columns() []string                           { return columns }
func (table) Next([]driver.Value) error                   { return io.EOF }

func (t table) Exec(values []driver.Value) (driver.Result, error) {
	var rows []string
	for row := range slices.Chunk(values, len(columns)) {
		rows = append(rows, fmt.Sprint(row))
	}
	return driver.RowsAffected(len(rows)), os.WriteFile(string(t), []byte(strings.Join(rows, ";")), 0o600)
}

func TestDatabaseFillsEveryColumn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows")
	write(t, func(s beam.Scope, failures beam.PCollection) {
		databaseio.Write(s, "file", path, "failures", nil, failures)
	})

	wantRows(t, strings.Split(string(must(os.ReadFile(path))), ";"),
		"[Parse a\nb  false T   2010-12-01 12:00:00.000001 +0000 UTC 0 []  [] ]",
		"[Enrich in origin true T m s 2010-12-01 12:00:00.000001 +0000 UTC 3 [255 0] a [1] b]")
}
