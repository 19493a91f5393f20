package weir

import (
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.DoFn3x0[beam.X, beam.Y, func(beam.U)](&joinFn{})
	register.DoFn3x0[beam.X, func(*beam.Y) bool, func(beam.U)](&groupFn{})
	register.Function1x2(splitKV)
	register.Iter1[beam.Y]()
}

// KV is a keyed element within a chain. Start a chain of them with [OfKV] or
// [OfGroups], and turn them back into Beam's KVs with [ResultKV]. Between workers,
// the key and the value each keep their own coder.
type KV[K, V any] struct {
	Key   K
	Value V
}

// keyed is a quick first test for a KV. A struct that embeds one passes it too.
type keyed interface{ keyed() }

func (KV[K, V]) keyed() {}

// OfKV starts a chain on a collection of Beam's KV<K, V>.
func OfKV[K, V any](s beam.Scope, pairs beam.PCollection) Composer[KV[K, V]] {
	t := reflect.TypeFor[KV[K, V]]()
	call := starter{"OfKV", reflect.TypeFor[K](), reflect.TypeFor[V]()}
	return Composer[KV[K, V]]{startKeyed(call, s, pairs, t, &joinFn{KV: beam.EncodedType{T: t}})}
}

// OfGroups starts a chain on the result of a [beam.GroupByKey] of KV<K, V>. Each
// group is one element, so its values must fit in memory.
func OfGroups[K, V any](s beam.Scope, groups beam.PCollection) Composer[KV[K, []V]] {
	t := reflect.TypeFor[KV[K, []V]]()
	call := starter{"OfGroups", reflect.TypeFor[K](), reflect.TypeFor[V]()}
	return Composer[KV[K, []V]]{startKeyed(call, s, groups, t, &groupFn{KV: beam.EncodedType{T: t}})}
}

func startKeyed(call starter, s beam.Scope, elements beam.PCollection, t reflect.Type, doFn any) chain {
	call.check(s, elements, t)
	values := beam.ParDo(s.Scope("weir."+call.function), doFn, elements, beam.TypeDefinition{Var: beam.UType, T: t})
	return chain{scope: s, tip: &tip{values: values}}
}

// ResultKV is [Composer.Result] with an Output of Beam's KV<K, V>, ready for a
// [beam.GroupByKey].
func ResultKV[K, V any](c Composer[KV[K, V]]) Result {
	return c.chain.keyedResult(reflect.TypeFor[K](), reflect.TypeFor[V]())
}

func (c chain) keyedResult(key, value reflect.Type) Result {
	result := c.result("ResultKV")
	if !c.tip.keyed.IsValid() {
		c.tip.keyed = beam.ParDo(c.scope.Scope("weir.ResultKV"), splitKV, result.Output,
			beam.TypeDefinition{Var: beam.XType, T: key}, beam.TypeDefinition{Var: beam.YType, T: value})
	}
	result.Output = c.tip.keyed
	return result
}

var ownPackage = reflect.TypeFor[Result]().PkgPath()

// isKV reports whether t is an instance of KV.
func isKV(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "KV[") && t.PkgPath() == ownPackage
}

// newKV returns the KV of type t that holds key and value.
func newKV(t reflect.Type, key, value reflect.Value) beam.U {
	kv := reflect.New(t).Elem()
	kv.Field(0).Set(key)
	kv.Field(1).Set(value)
	return kv.Interface()
}

type joinFn struct{ KV beam.EncodedType }

func (fn *joinFn) ProcessElement(key beam.X, value beam.Y, emit func(beam.U)) {
	emit(newKV(fn.KV.T, reflect.ValueOf(key), reflect.ValueOf(value)))
}

type groupFn struct{ KV beam.EncodedType }

func (fn *groupFn) ProcessElement(key beam.X, next func(*beam.Y) bool, emit func(beam.U)) {
	values := reflect.Zero(fn.KV.T.Field(1).Type)
	for value := beam.Y(nil); next(&value); {
		values = reflect.Append(values, reflect.ValueOf(value))
	}
	emit(newKV(fn.KV.T, reflect.ValueOf(key), values))
}

func splitKV(kv beam.T) (beam.X, beam.Y) {
	fields := reflect.ValueOf(kv)
	return fields.Field(0).Interface(), fields.Field(1).Interface()
}
