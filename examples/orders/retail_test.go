package main

import (
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlineRetail(t *testing.T) {
	checkOnlineRetail(t, func() []string { return nil })
}

const data = "../../../shared/data/online-retail"

// retailOrders returns the real orders as CSV, with their header.
func retailOrders(t *testing.T) string {
	t.Helper()
	packed, err := os.Open(filepath.Join(data, "orders.csv.gz"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the Online Retail data set is not in ../shared/data/online-retail, beside the checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// checkOnlineRetail runs the example on the real orders, with more flags for each
// run. The expected figures come with the data set, from a separate program.
func checkOnlineRetail(t *testing.T, flags func() []string) {
	content := retailOrders(t)
	path := inputFile(t, content)

	t.Run("customers", func(t *testing.T) {
		got, _ := runExample(t, append(flags(), "--input", path)...)
		wantEqual(t, got.Counts, []string{
			"Parse 541909 541909 0 0", "Enrich 541909 406829 0 135080", "Validate 406829 397884 8905 40",
			"Revenue: 8911407.904 in 1523",
		})
		wantEqual(t, []int{len(got.Orders), len(got.Failures)}, []int{397884, 135080 + 40})
		wantEqual(t, got.Revenue, readFile(t, filepath.Join(data, "revenue.csv")))

		unclaimed := map[string]int{}
		for line := range strings.Lines(content) {
			unclaimed[strings.TrimSuffix(line, "\n")]++
		}
		for _, failure := range got.Failures {
			_, origin, _ := strings.Cut(failure, ": ")
			unclaimed[origin]--
			if unclaimed[origin] < 0 {
				t.Fatalf("the origin %q has more failures than input lines", origin)
			}
		}
	})
	t.Run("guests", func(t *testing.T) {
		got, _ := runExample(t, append(flags(), "--input", path, "--allow_guests")...)
		wantEqual(t, got.Counts, []string{
			"Parse 541909 541909 0 0", "Enrich 541909 541909 0 0", "Validate 541909 530104 9288 2517",
			"Revenue: 10666684.544 in 1554",
		})
		wantEqual(t, []int{len(got.Orders), len(got.Failures)}, []int{530104, 2517})
	})
}
