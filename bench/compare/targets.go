//go:build linux

package main

import (
	"fmt"
	"math"
)

// target is a bound on the ratio of Weir's median to the peer's. The zero value is none.
type target struct {
	relation string
	bound    float64
}

func atLeast(bound float64) target { return target{">=", bound} }
func atMost(bound float64) target  { return target{"<=", bound} }
func under(bound float64) target   { return target{"<", bound} }

func (t target) metBy(ratio float64) bool {
	switch t.relation {
	case ">=":
		return ratio >= t.bound
	case "<=":
		return ratio <= t.bound
	}
	return ratio < t.bound
}

// comparison is one line of the report. Its peer is empty if that side was not run.
type comparison struct {
	name       string
	weir, peer series
	target     target
}

var nexmarkQueries = []string{"q1", "q5", "q8", "q11"}

// comparisons returns those for which Weir was run.
func comparisons(all runs) (list []comparison) {
	add := func(name string, m metric, ours, theirs series, t target) {
		if len(ours) > 0 {
			list = append(list, comparison{name + ", " + m.unit, ours, theirs, t})
		}
	}
	against := func(peer side, workload string, m metric, t target) {
		add(fmt.Sprintf("%s against %s", workload, peer), m, all.series(workload, weir, m), all.series(workload, peer, m), t)
	}
	tenTimes := func(what, large, small string) {
		add("ten times the "+what, timePerRecord, all.series(large, weir, timePerRecord), all.series(small, weir, timePerRecord), atMost(1.3))
	}

	against(streams, "orders", throughput, atLeast(1.3))
	against(loop, "orders", cpuPerRecord, atMost(2))
	against(streams, "sum", throughput, atLeast(4))
	against(streams, "state", throughput, atLeast(1.5))
	for _, q := range nexmarkQueries {
		against(streams, q, throughput, atLeast(1))
	}
	add("nexmark geometric mean against streams", throughput, nexmarkMean(all, weir), nexmarkMean(all, streams), atLeast(2))
	against(streams, "latency-100ms", p99, atMost(0.5))
	against(streams, "latency-10ms", p99, target{})
	for _, workload := range append(append([]string{"orders", "sum", "state"}, nexmarkQueries...), "latency-100ms") {
		against(streams, workload, peakMemory, atMost(1.0/3))
	}
	against(prism, "bounded-orders", wallTime, atMost(0.5))
	against(prism, "bounded-wordcount", wallTime, atMost(0.5))
	tenTimes("input", "scale-input", "scale-base")
	tenTimes("keys of a sum", "scale-keys", "scale-base")
	tenTimes("keys in state", "state", "scale-state-base")
	tenTimes("open windows", "scale-windows", "scale-windows-base")
	for _, careful := range []string{"deaths-1", "deaths-2"} {
		add(careful+" against none", throughput, all.series(careful, weir, throughput), all.series("deaths-0", weir, throughput), target{})
	}
	add("table against the memory budget with the index", budgetShare, all.series("table", weir, budgetShare), series{100}, atMost(1))
	add("idle against one core", coreShare, all.series("idle", weir, coreShare), series{100}, under(0.02))
	return list
}

// nexmarkMean is the geometric mean of the queries' medians, if all were run.
// The ratio of two such means is the geometric mean of the ratios.
func nexmarkMean(all runs, s side) series {
	product := 1.0
	for _, q := range nexmarkQueries {
		values := all.series(q, s, throughput)
		if len(values) == 0 {
			return nil
		}
		product *= values.median()
	}
	return series{math.Pow(product, 1/float64(len(nexmarkQueries)))}
}
