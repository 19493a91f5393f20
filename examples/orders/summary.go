package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/weirstream/weir"
)

const (
	shownFailures = 3
	columnWidth   = 46
	columnLines   = 6
)

func printCounts(t totals) {
	const row = "%-8v %9v %9v %9v %9v\n"
	parsed := t.lines - t.failed["Parse"]
	enriched := parsed - t.failed["Enrich"]
	fmt.Printf(row, "Step", "In", "Out", "Dropped", "Failed")
	fmt.Printf(row, "Parse", t.lines, parsed, 0, t.failed["Parse"])
	fmt.Printf(row, "Enrich", parsed, enriched, 0, t.failed["Enrich"])
	fmt.Printf(row, "Validate", enriched, t.orders, enriched-t.orders-t.failed["Validate"], t.failed["Validate"])
	fmt.Printf("\nRevenue: %v in %d rows of a day and a country\n", t.revenue, t.rows)
}

func printSummary(t totals, out outputDir) error {
	printCounts(t)
	if err := printFailures(out.file(failuresFile), t.failures()); err != nil {
		return fmt.Errorf("cannot show the failures: %w", err)
	}
	if out.temporary {
		fmt.Printf("\nPass --output DIR to keep %s, %s and %s.\n", ordersFile, failuresFile, revenueFile)
	} else {
		fmt.Printf("\nWrote %s, %s and %s to %s\n", ordersFile, failuresFile, revenueFile, printable(out.path))
	}
	return nil
}

func printFailures(path string, count int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	decoder := json.NewDecoder(file)
	for i := range min(count, shownFailures) {
		var f weir.Failure
		if err := decoder.Decode(&f); err != nil {
			return err
		}
		fmt.Printf("\nFailure %d of %d, in %s: %.200s\n", i+1, count, f.PipelineStep, printable(f.ExceptionMessage))
		printSideBySide("Input", "Origin")
		printSideBySide(f.InputElement, f.OriginElement)
	}
	return nil
}

func printSideBySide(left, right string) {
	a, b := wrap(left), wrap(right)
	for i := 0; i < columnLines && a[i]+b[i] != ""; i++ {
		fmt.Println(strings.TrimRight(fmt.Sprintf("  %-*s | %s", columnWidth, a[i], b[i]), " "))
	}
}

// wrap fits text into a column, and ends it with an ellipsis if it is too long.
func wrap(text string) (lines [columnLines]string) {
	rest := []rune(printable(text))
	if limit := columnLines * columnWidth; len(rest) > limit {
		rest = append(rest[:limit-1], '…')
	}
	for i := range lines {
		n := min(len(rest), columnWidth)
		lines[i], rest = string(rest[:n]), rest[n:]
	}
	return lines
}

// printable escapes what a terminal would act on instead of showing it.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
