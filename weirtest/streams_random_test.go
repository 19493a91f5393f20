//go:build streams

package weirtest_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Random times are a few milliseconds apart, so that many fall on a span's edge or one millisecond off it.
const (
	firstTime      = 1000
	recordsPerSeed = 150
)

// randomScenarios returns inputs on which the two sides must agree: no element is later than the grace or the history allows.
func randomScenarios() (all []scenario) {
	random := func() *rand.Rand { return rand.New(rand.NewPCG(uint64(len(all)), 0)) }
	for _, keep := range []keep{inner, leftOuter, fullOuter} {
		for _, span := range [][2]int64{{-5, 5}, {-2, 7}, {-7, 2}, {0, 6}, {-6, 0}, {2, 7}} {
			for _, sc := range []scenario{
				{watermarks: atStreamTime},
				{watermarks: atStreamTime, Grace: 8},
				{watermarks: byRecords, Grace: 8, graceInReads: true},
			} {
				sc.Operation, sc.Keep, sc.Earliest, sc.Latest = streamJoin, keep, span[0], span[1]
				sc.Inputs = append(randomInputs(random(), sc.Grace), closingPair(sc)...)
				all = append(all, sc)
			}
		}
	}
	for _, keep := range []keep{inner, leftOuter} {
		for _, table := range []operation{plainTable, globalTable, versionedTable} {
			for _, watermarks := range []watermarks{byRecords, atStreamTime} {
				const history = 12
				r := random()
				all = append(all, scenario{
					Operation: table, Keep: keep, History: history, watermarks: watermarks,
					Inputs: withTombstones(r, randomInputs(r, history)),
				})
			}
		}
	}
	return all
}

// randomInputs gives records of both topics, each at most disorder behind the highest time before it.
func randomInputs(r *rand.Rand, disorder int64) (inputs []input) {
	highest := int64(firstTime)
	for i := range recordsPerSeed {
		at := highest + r.Int64N(3)
		if r.IntN(3) == 0 {
			at = highest - r.Int64N(disorder+1)
		}
		highest = max(highest, at)
		// Low keys are frequent and have several matches. High ones often have none.
		key := fmt.Sprint("k", r.IntN(1+r.IntN(6)))
		if r.IntN(2) == 0 {
			inputs = append(inputs, onLeft(key, fmt.Sprintf("l%d@%d", i, at), at))
		} else {
			inputs = append(inputs, onRight(key, fmt.Sprintf("r%d@%d", i, at), at))
		}
	}
	return inputs
}

// timeIn returns the time that the value of a random record names, or 0.
func timeIn(value string) int64 {
	_, text, _ := strings.Cut(value, "@")
	at, _ := strconv.ParseInt(text, 10, 64)
	return at
}

// closingPair is far ahead, and so closes every other span on both sides.
func closingPair(sc scenario) []input {
	const end = 10 * firstTime
	return []input{onLeft("end", "l", end), onRight("end", "r", end+max(sc.Earliest, 0))}
}

func withTombstones(r *rand.Rand, inputs []input) []input {
	for i, in := range inputs {
		if in.Topic == "right" && r.IntN(4) == 0 {
			inputs[i].Value = nil
		}
	}
	return inputs
}
