package steps

import "github.com/apache/beam/sdks/v2/go/pkg/beam"

func init() { Declare(SumGroupPlusSide, PlusSingleton, LookUp) }

// Side makes a collection a side input.
func Side(col beam.PCollection) beam.SideInput { return beam.SideInput{Input: col} }

// PlusSingleton adds a singleton side input to each int.
func PlusSingleton(n, side int) int { return n + side }

// LookUp lists a key's values in a multimap side input.
func LookUp(key int, side func(int) func(*int) bool) (int, string) {
	return key, SortedText(side(key))
}

// SumGroupPlusSide adds up a group and a singleton side input.
func SumGroupPlusSide(key int, values func(*int) bool, side int) (int, int) {
	_, sum := SumGroup(key, values)
	return key, sum + side
}
