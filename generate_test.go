package weir_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strings"
	"time"
)

// This file makes element types and values from a seed. A worker in another process makes the same ones.

// Package reflect cannot make a type that has a name or methods, so those are declared.
type (
	nickname string
	kelvin   float64
	ratio    float32
	cents    int64
	octet    uint8
	switched bool
	blob     []byte
	digest   [4]byte

	list[T any]                []T
	couple[T any]              [2]T
	table[K comparable, V any] map[K]V
	box[T any]                 struct{ Held T }

	// Each of these has JSON that loses something.
	severity int8
	shouted  string
	partial  struct {
		Shown  string
		Hidden string `json:"-"`
	}

	embedding struct {
		Count int
		time.Time
		partial
	}
)

func (s severity) MarshalText() ([]byte, error) { return []byte("severe"), nil }

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(strings.ToUpper(string(text)))
	return nil
}

func typeOf[T any]() reflect.Type { return reflect.TypeFor[T]() }

var (
	keyTypes = []reflect.Type{
		typeOf[string](), typeOf[bool](), typeOf[int](), typeOf[int8](), typeOf[int16](), typeOf[int32](), typeOf[int64](),
		typeOf[uint](), typeOf[uint8](), typeOf[uint16](), typeOf[uint32](), typeOf[uint64](), typeOf[float32](), typeOf[float64](),
		typeOf[nickname](), typeOf[kelvin](), typeOf[ratio](), typeOf[cents](), typeOf[octet](), typeOf[switched](), typeOf[digest](),
		typeOf[severity](), typeOf[shouted](), typeOf[partial](), typeOf[time.Duration](), typeOf[json.Number](),
	}
	leafTypes = append(slices.Clone(keyTypes),
		typeOf[[]byte](), typeOf[blob](), typeOf[json.RawMessage](), typeOf[net.IP](), typeOf[time.Time](), typeOf[embedding](),
		typeOf[list[nickname]](), typeOf[list[blob]](), typeOf[couple[kelvin]](), typeOf[table[nickname, partial]](), typeOf[table[bool, *time.Time]]())
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomType(r *rand.Rand, depth int) reflect.Type {
	if depth == 0 {
		return pick(r, leafTypes...)
	}
	part := func() reflect.Type { return randomType(r, r.IntN(depth)) }
	switch r.IntN(8) {
	case 0, 1:
		return reflect.SliceOf(part())
	case 2:
		return reflect.PointerTo(part())
	case 3:
		return reflect.ArrayOf(r.IntN(3), part())
	case 4:
		return reflect.MapOf(pick(r, keyTypes...), part())
	}
	fields := make([]reflect.StructField, r.IntN(5))
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: part(), Tag: pick[reflect.StructTag](r, "", "", `json:"-"`, `json:",omitempty"`)}
	}
	return reflect.StructOf(fields)
}

// nthValue returns the same value of t whenever it is given the same n.
func nthValue(t reflect.Type, n int) any {
	v := reflect.New(t).Elem()
	fill(rand.New(rand.NewPCG(uint64(len(t.String())), uint64(n))), v, asElement)
	return v.Interface()
}

// place is what limits a value; see "Element types" in docs/composer.md.
type place int

const (
	asElement place = iota // A nil pointer is a failure of its step.
	asField
	asTarget // of a pointer; not nil if it is a pointer itself
	asMapKey // not NaN
)

func fill(r *rand.Rand, v reflect.Value, at place) {
	t := v.Type()
	switch kind := t.Kind(); {
	case t == typeOf[time.Time]():
		zone := time.FixedZone("", pick(r, 0, 3600, -60, 1172))
		v.Set(reflect.ValueOf(time.Unix(pick[int64](r, 0, 1_709_251_200, 1_709_251_200_000, -1<<36), r.Int64N(1e9)).In(zone)))
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(pick(r, 0, -1, math.MaxInt64, math.MinInt64, r.Int64()) >> (64 - t.Bits()))
	case v.CanUint():
		v.SetUint(pick(r, 0, math.MaxUint64, r.Uint64()) >> (64 - t.Bits()))
	case v.CanFloat():
		v.SetFloat(pick(r, math.Copysign(0, -1), 0.1, math.Inf(1), math.Inf(-1), math.NaN(), math.NaN(), 1e-40, r.NormFloat64()))
		if at == asMapKey && math.IsNaN(v.Float()) {
			v.SetFloat(1)
		}
	case kind == reflect.String:
		v.SetString(pick(r, "", "12", "tea", "caf\xe9", "\xff\xfe", "a\nb\x00", "<\u2028>", "\ufffd", `\ufffd`, "null"))
	case kind == reflect.Pointer:
		if at != asField || r.IntN(4) > 0 {
			v.Set(reflect.New(t.Elem()))
			fill(r, v.Elem(), asTarget)
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(r, field, asField)
		}
	case kind == reflect.Map:
		fillMap(r, v)
	default:
		if n := r.IntN(5) - 1; kind == reflect.Slice && n >= 0 {
			v.Set(reflect.MakeSlice(t, n, n))
		}
		for i := range v.Len() {
			fill(r, v.Index(i), min(at, asField))
		}
	}
}

func fillMap(r *rand.Rand, v reflect.Value) {
	n := r.IntN(5) - 1
	if n >= 0 {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for range n {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(r, key, asMapKey)
		fill(r, value, asField)
		v.SetMapIndex(key, value)
	}
}

// show gives different values different texts, except that nil is empty and a time is its instant.
func show(value any) string { return showValue(reflect.ValueOf(value)) }

func showValue(v reflect.Value) string {
	var parts []string
	switch kind := v.Kind(); {
	case v.Type() == typeOf[time.Time]():
		return v.Interface().(time.Time).UTC().String()
	case kind == reflect.Bool:
		return fmt.Sprint(v.Bool())
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	case v.CanFloat():
		return fmt.Sprint(v.Float())
	case kind == reflect.String:
		return fmt.Sprintf("%+q", v.String())
	case kind == reflect.Pointer && v.IsNil():
		return "nil"
	case kind == reflect.Pointer:
		return "&" + showValue(v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			parts = append(parts, showValue(field))
		}
	default:
		for key, item := range v.Seq2() {
			parts = append(parts, showValue(key)+":"+showValue(item))
		}
		slices.Sort(parts)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
