package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
)

// KV is a keyed element within a chain. Start a chain of them with [OfKV] or
// [OfGroups], and turn them back into Beam's KVs with [ResultKV]. Between workers,
// the key and the value each keep their own coder.
type KV[K, V any] struct {
	Key   K
	Value V
}

// OfKV starts a chain on a collection of Beam's KV<K, V>.
func OfKV[K, V any](s beam.Scope, pairs beam.PCollection) Composer[KV[K, V]] {
	return Composer[KV[K, V]]{compose.OfKV(shells, s, pairs, reflect.TypeFor[KV[K, V]]())}
}

// OfGroups starts a chain on the result of a [beam.GroupByKey] of KV<K, V>. Each
// group is one element, so its values must fit in memory.
func OfGroups[K, V any](s beam.Scope, groups beam.PCollection) Composer[KV[K, []V]] {
	return Composer[KV[K, []V]]{compose.OfGroups(shells, s, groups, reflect.TypeFor[KV[K, []V]]())}
}

// ResultKV is [Composer.Result] with an Output of Beam's KV<K, V>, ready for a
// [beam.GroupByKey].
func ResultKV[K, V any](c Composer[KV[K, V]]) Result {
	return Result(c.chain.ResultKV(reflect.TypeFor[K](), reflect.TypeFor[V]()))
}
