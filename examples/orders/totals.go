package main

import "github.com/apache/beam/sdks/v2/go/pkg/beam"

// The namespaces of the counters. Those in failedIn are named after their step.
const (
	counted  = "orders"
	failedIn = "weir.failures"
	byRunner = "weir.runner"
)

var (
	lineCount  = beam.NewCounter(counted, "lines")
	orderCount = beam.NewCounter(counted, "orders")
	rowCount   = beam.NewCounter(counted, "revenue_rows")
	revenueSum = beam.NewCounter(counted, "revenue")
)

// totals are the counters of a finished job.
type totals struct {
	lines, orders, rows, late int64
	revenue                   Money
	failed                    map[string]int64 // by step
}

func readTotals(result beam.PipelineResult) totals {
	sums := map[string]map[string]int64{counted: {}, failedIn: {}, byRunner: {}}
	for _, c := range result.Metrics().AllMetrics().Counters() {
		if sum, ok := sums[c.Namespace()]; ok {
			sum[c.Name()] += c.Result()
		}
	}
	n := sums[counted]
	return totals{
		lines: n["lines"], orders: n["orders"], rows: n["revenue_rows"], revenue: Money(n["revenue"]),
		late: sums[byRunner]["dropped_late"], failed: sums[failedIn],
	}
}

func (t totals) failures() (n int64) {
	for _, failed := range t.failed {
		n += failed
	}
	return n
}
