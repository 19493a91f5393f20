// Package check decides whether a run of a pipeline was exactly once. It works the results
// of the fault suite's own pipeline out from the input, and imports neither Weir nor Beam.
package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Outputs are the pipeline's topics, without the application's name.
var Outputs = []string{"lines", "dead", "sums", "totals", "balances", "alarms"}

// harms has the amounts that kill the process or hang, with the type of their dead letters.
var harms = map[int64]string{1001: "weir.crashError", 1002: "weir.crashError", 1003: "weir.timeoutError"}

// results has, for each output, the value that each key must have.
type results map[string]map[string]string

// cell is one account or branch in the window that starts at a millisecond.
type cell struct{ start, owner int64 }

func (c cell) String() string { return fmt.Sprintf("%d %d", c.start, c.owner) }

type model struct {
	results
	// weighted counts an event of the topic twice, and plain once.
	weighted, plain map[cell]int64
}

// expect returns the results of the lines "id account amount time alarm" of the topic and of the files.
func expect(fromTopic, fromFiles []string) results {
	m := model{results{}, map[cell]int64{}, map[cell]int64{}}
	for _, name := range Outputs {
		m.results[name] = map[string]string{}
	}
	for _, line := range fromTopic {
		id, _, _ := strings.Cut(line, " ")
		switch n := numbers(line); {
		case len(n) != 5:
			m.results["dead"][id] = "Parse: " + line
		case n[2] < 0 || n[2] == 13:
			m.results["dead"][id] = "Validate: " + line
		case harms[n[2]] != "":
			m.results["dead"][id] = "Charge: " + line + " (" + harms[n[2]] + ")"
		default:
			m.add(n, 2)
		}
	}
	for _, line := range fromFiles {
		m.add(numbers(line), 1)
	}
	m.addWindows()
	m.addBalances()
	return m.results
}

// numbers returns nil if a field is not one.
func numbers(line string) (all []int64) {
	for field := range strings.FieldsSeq(line) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil
		}
		all = append(all, n)
	}
	return all
}

func (m model) add(event []int64, weight int64) {
	id, account, amount, at, alarm := fmt.Sprint(event[0]), event[1], event[2], event[3], event[4]
	if amount == 0 {
		return
	}
	m.results["lines"][id] = fmt.Sprintf("%d %d %d", account, amount, at)
	if alarm != 0 {
		m.results["alarms"][id] = fmt.Sprint(account)
	}
	second := cell{at - at%1000, account}
	m.weighted[second] += weight * amount
	m.plain[second] += amount
}

func (m model) addWindows() {
	counts, totals := map[cell]int64{}, map[cell]int64{}
	for second, sum := range m.weighted {
		m.results["sums"][second.String()] = fmt.Sprint(sum)
		span := cell{second.start - second.start%10_000, second.owner % 7}
		counts[span]++
		totals[span] += sum
	}
	for span, total := range totals {
		m.results["totals"][span.String()] = fmt.Sprintf("%d %d", counts[span], total)
	}
}

func (m model) addBalances() {
	balances := map[int64]int64{}
	for _, second := range slices.SortedFunc(maps.Keys(m.plain), func(a, b cell) int { return int(a.start - b.start) }) {
		balances[second.owner] += m.plain[second]
		m.results["balances"][second.String()] = fmt.Sprint(balances[second.owner])
	}
}
