package steps

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { Declare(keyOfKind{}, region(""), route{}, place{}, time.Second, keyAndSum) }

type (
	region string
	route  []region
	place  struct {
		Name string
		Open bool
	}
)

// keyKinds has two keys of each kind of coder that Beam gives a type.
var keyKinds = [][2]any{
	{false, true}, {0.5, math.NaN()}, {float32(0), float32(1)}, {int8(-1), int8(1)}, {uint64(0), uint64(math.MaxUint64)}, {int64(0), int64(-1)},
	{"", "a"}, {[]byte{}, []byte{0}}, {[]string{"a", "b"}, []string{"ab"}}, {[]bool{}, []bool{false}}, {[]route{{"a"}}, []route{{"a"}, {"b"}}},
	{region("north"), region("south")}, {time.Second, time.Hour}, {place{"a", false}, place{"a", true}}, {&place{Name: "a"}, &place{Name: "b"}},
}

// SumsUnderEveryKindOfKey adds up the even and the odd of the ints below 10 with a CombinePerKey,
// once for each kind of key. It returns the sums as text, and what they should be.
func SumsUnderEveryKindOfKey(s beam.Scope) (sums beam.PCollection, want []string) {
	ints := Numbers(s, 10)
	var each []beam.PCollection
	for kind, keys := range keyKinds {
		scope := s.Scope(fmt.Sprint("Kind", kind))
		pairs := beam.ParDo(scope, &keyOfKind{kind}, ints, beam.TypeDefinition{Var: beam.XType, T: reflect.TypeOf(keys[0])})
		each = append(each, beam.ParDo(scope, keyAndSum, beam.CombinePerKey(scope, Add, pairs)))
		want = append(want, keyAndSum(keys[0], 20), keyAndSum(keys[1], 25))
	}
	return beam.Flatten(s, each...), want
}

type keyOfKind struct{ Kind int }

func (f *keyOfKind) ProcessElement(n int) (beam.X, int) { return keyKinds[f.Kind][n%2], n }

func keyAndSum(key beam.X, sum int) string { return fmt.Sprint(key, ": ", sum) }
