//go:build unix

// Command composer measures what Weir's composer costs against hand-written
// dead-letter ParDos, and what its steps add to the compile time.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

var (
	rounds = flag.Int("rounds", 101, "how many bundles each chain runs")
	builds = flag.Int("builds", 5, "how many times each package is compiled")
)

func main() {
	flag.Parse()
	if *rounds < 1 || *builds < 1 {
		log.Fatal("-rounds and -builds must be at least 1")
	}
	beam.Init()
	ctx := context.Background()
	if err := compare(ctx, "without origin", byHand, composed); err != nil {
		log.Fatal(err)
	}
	if err := compare(ctx, "with origin", byHandWithOrigin, composedWithOrigin); err != nil {
		log.Fatal(err)
	}
	if err := compare(ctx, "with a time limit, against none by hand", byHand, composedWithTimeout); err != nil {
		log.Fatal(err)
	}
	if err := compareBuilds(ctx); err != nil {
		log.Fatal(err)
	}
}

// compare runs the two chains in turn, so that both meet the same disturbances.
func compare(ctx context.Context, name string, hand, weir chain) error {
	var stages [2]*stage
	for i, build := range []chain{hand, weir} {
		var err error
		if stages[i], err = newStage(build); err != nil {
			return err
		}
	}
	var times, allocations [2][]float64
	var ratios []float64
	for round := range *rounds {
		for turn := range 2 {
			i := (round + turn) % 2
			c, err := stages[i].measure(ctx)
			if err != nil {
				return err
			}
			times[i], allocations[i] = append(times[i], c.nanoseconds), append(allocations[i], c.allocations)
		}
		ratios = append(ratios, times[1][round]/times[0][round])
	}
	fmt.Printf("%s: by hand %.0f ns and %.2f allocations an element, composer %.0f ns and %.2f; CPU ratio %.2f (quartiles %.2f to %.2f)\n",
		name, quartile(times[0], 2), quartile(allocations[0], 2), quartile(times[1], 2), quartile(allocations[1], 2),
		quartile(ratios, 2), quartile(ratios, 1), quartile(ratios, 3))
	return nil
}

func compareBuilds(ctx context.Context) error {
	const steps = 20
	var added []float64
	for range *builds {
		without, err := compile(ctx, 0)
		if err != nil {
			return err
		}
		with, err := compile(ctx, steps)
		if err != nil {
			return err
		}
		added = append(added, with-without)
	}
	fmt.Printf("%d steps of different types add %.2f CPU seconds of compile time\n", steps, quartile(added, 2))
	return nil
}

// quartile returns the q-th quartile of values; the second is the median.
func quartile(values []float64, q int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*q/4]
}
