package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
)

const (
	ordersFile   = "orders.jsonl"
	failuresFile = "failures.jsonl"
	revenueFile  = "revenue.csv"
)

func init() {
	register.Function2x2(orderJSON)
	register.Function1x2(failureJSON)
}

// outputDir is where the three files go.
type outputDir struct {
	path      string
	temporary bool
}

// newOutputDir creates path, or a temporary directory if path is empty.
func newOutputDir(path string) (dir outputDir, err error) {
	if path == "" {
		dir.temporary = true
		dir.path, err = os.MkdirTemp("", "weir-orders-")
	} else if dir.path, err = filepath.Abs(path); err == nil {
		err = os.MkdirAll(dir.path, 0o777)
	}
	if err != nil {
		return dir, fmt.Errorf("cannot create the output directory: %w", err)
	}
	return dir, nil
}

func (d outputDir) close() {
	if d.temporary {
		_ = os.RemoveAll(d.path) // the system clears what is left
	}
}

func (d outputDir) file(name string) string { return filepath.Join(d.path, name) }

func (d outputDir) write(root beam.Scope, orders weir.Result, revenue beam.PCollection) {
	s := root.Scope("WriteOrders")
	textio.Write(s, d.file(ordersFile), beam.ParDo(s, orderJSON, orders.Output))

	s = root.Scope("WriteFailures")
	textio.Write(s, d.file(failuresFile), beam.ParDo(s, failureJSON, orders.Failures))

	s = root.Scope("WriteRevenue")
	rows := beam.SideInput{Input: beam.WindowInto(s, window.NewGlobalWindows(), revenue)}
	textio.Write(s, d.file(revenueFile), beam.ParDo(s, revenueTable, beam.Impulse(s), rows))
}

// writeEmptyFiles covers for textio, which for an empty collection writes no file
// and so leaves that of an earlier run in place.
func (d outputDir) writeEmptyFiles(t totals) error {
	for name, lines := range map[string]int64{ordersFile: t.orders, failuresFile: t.failures()} {
		if lines == 0 {
			if err := os.WriteFile(d.file(name), nil, 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func orderJSON(ctx context.Context, o Order) (string, error) {
	orderCount.Inc(ctx, 1)
	text, err := json.Marshal(o)
	return string(text), err
}

func failureJSON(f weir.Failure) (string, error) {
	text, err := f.MarshalJSON()
	return string(text), err
}
