package metric

import (
	"maps"
	"testing"
)

func TestMergeAddsCountersWidensDistributionsAndKeepsTheLatestGauge(t *testing.T) {
	counter, distribution, gauge := Key{Kind: Counter}, Key{Kind: Distribution}, Key{Kind: Gauge}
	a := Set{counter: {Sum: 2}, distribution: {Count: 2, Sum: 9, Min: 4, Max: 5}, gauge: {Sum: 1, At: 20}}
	b := Set{counter: {Sum: -5}, distribution: {Count: 1, Sum: 3, Min: 3, Max: 3}, gauge: {Sum: 7, At: 10}}
	want := Set{counter: {Sum: -3}, distribution: {Count: 3, Sum: 12, Min: 3, Max: 5}, gauge: {Sum: 1, At: 20}}
	for _, order := range [][]Set{{a, b}, {b, a}} {
		got := Set{}
		got.Merge(order[0])
		got.Merge(order[1])
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
