//go:build linux

package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"
)

// partitions is the count for every topic, and so of Weir's slots and the peer's threads.
const partitions = 2

const commitInterval = 100 * time.Millisecond

type workload struct {
	name  string
	sides []side
	// prepare generates the input and the expected results, once for all runs.
	prepare func() measurer
}

// A measurer makes one run, and fails if its output is wrong.
type measurer func(context.Context, site) (run, error)

// site says which run is made, and where.
type site struct {
	workload string
	side     side
	broker   *broker
	dir      string // empty, and removed after the run
}

func suite() []workload {
	engines := []side{weir, streams, flink}
	pair, alone, bounded := []side{weir, streams}, []side{weir}, []side{weir, prism}
	// The peer's JIT needs a long warm-up. Weir alone needs only its connections.
	const long, short = 1_500_000, 200_000

	sum := func(n sizes, shape sumShape) func() measurer {
		return backlog(program{name: "sum", windowed: true, outOfOrder: shape.outOfOrder()}, func() feed { return sumFeed(n, shape) })
	}
	state := func(n sizes) func() measurer {
		return backlog(program{name: "state"}, func() feed { return stateFeed(n) })
	}
	nexmark := func(p program, n sizes, q query) workload {
		return workload{p.name, pair, backlog(p, func() feed { return nexmarkFeed(n, q) })}
	}
	shuffle := func(interval time.Duration) func() measurer {
		return latency(program{name: "shuffle", interval: interval}, size(long/2, 6*pacedRate), scaled(10*pacedRate, *warmUpScale))
	}
	afterDeaths := func(n int) workload {
		return workload{fmt.Sprint("deaths-", n), alone, backlog(program{name: "orders", deaths: n}, func() feed { return ordersFeed(size(short, 1_000_000)) })}
	}
	usual := sumShape{keys: 10_000, perWindow: 600_000}

	return []workload{
		{"orders", []side{weir, streams, flink, loop}, backlog(program{name: "orders"}, func() feed { return ordersFeed(size(3*long, 2_000_000)) })},
		{"sum", engines, sum(size(3*long, 3_000_000), usual)},
		{"state", pair, state(size(long/2, 10_000_000))},
		nexmark(program{name: "q1"}, size(5*long, 2_000_000), bidsInEuros),
		nexmark(program{name: "q5", windowed: true}, size(long, 2_000_000), hotItems),
		nexmark(program{name: "q8", windowed: true}, size(10*long, 4_000_000), newSellers),
		nexmark(program{name: "q11", windowed: true}, size(long/3, 1_000_000), bidderSessions),
		{settlement, engines, backlog(program{name: settlement, windowed: true}, func() feed {
			return settlementFeed(size(2*long/3, 600_000), scaled(100_000, *scale))
		})},
		{"latency-100ms", pair, shuffle(commitInterval)},
		{"latency-10ms", pair, shuffle(10 * time.Millisecond)},
		{"bounded-orders", bounded, boundedOrders(scaled(540_000, *scale))},
		{"bounded-wordcount", bounded, wordCount(scaled(300_000, *scale))},
		{"scale-base", alone, sum(size(short, 1_200_000), usual)},
		{"scale-input", alone, sum(size(short, 12_000_000), usual)},
		{"scale-keys", alone, sum(size(short, 1_200_000), sumShape{keys: 100_000, perWindow: 600_000})},
		{"scale-state-base", alone, state(size(short, 1_000_000))},
		{"scale-windows-base", alone, sum(size(short, 2_000_000), sumShape{keys: 1000, perWindow: 4000, openWindows: 40})},
		{"scale-windows", alone, sum(size(short, 2_000_000), sumShape{keys: 1000, perWindow: 4000, openWindows: 400})},
		afterDeaths(0), afterDeaths(1), afterDeaths(2),
		{"table", alone, largeTable(scaled(5_000_000, *scale), scaled(100_000, *scale))},
		{"idle", alone, idle(program{name: "sum", windowed: true}, func() feed { return sumFeed(size(short, 0), usual) })},
	}
}

// sizes are the records of each phase.
type sizes [3]int

func size(warmUp, measured int) sizes {
	half := scaled(warmUp/2, *warmUpScale)
	return sizes{half, half, scaled(measured, *scale)}
}

// scaled gives every partition the same number of records, and some of every kind.
func scaled(records int, factor float64) int {
	return max(int(float64(records)*factor), 1000) / partitions * partitions
}

// choose returns the workloads that match a pattern, with only the given sides.
func choose(patterns, sides []string) ([]workload, error) {
	for _, s := range sides {
		if !slices.Contains(allSides, side(s)) {
			return nil, fmt.Errorf("there is no side %q; there are %v", s, allSides)
		}
	}
	var chosen []workload
	var names []string
	used := map[string]bool{}
	for _, w := range suite() {
		names = append(names, w.name)
		wanted := false
		for _, pattern := range patterns {
			if ok, _ := path.Match(pattern, w.name); ok { // A malformed pattern matches nothing.
				wanted, used[pattern] = true, true
			}
		}
		w.sides = slices.DeleteFunc(slices.Clone(w.sides), func(s side) bool { return !slices.Contains(sides, string(s)) })
		if wanted && len(w.sides) > 0 {
			chosen = append(chosen, w)
		}
	}
	for _, pattern := range patterns {
		if !used[pattern] {
			return nil, fmt.Errorf("no workload matches %q; there are %v", pattern, names)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("none of the workloads %v runs on %v", patterns, sides)
	}
	return chosen, nil
}
