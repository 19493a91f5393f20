package weir_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose/typecheck"
	"github.com/weirstream/weir/internal/gosdk"
	otherimage "github.com/weirstream/weir/testdata/image"
)

const valuesOfEachType = 12

// sightings gathers what a job saw of each type's values, in each of their roles, and what it should have seen.
type sightings struct {
	job
	numbers beam.PCollection
	got     []beam.PCollection
	want    []string
}

func newSightings(t *testing.T) *sightings {
	j, numbers := newJob(t), make([]int, valuesOfEachType)
	for n := range numbers {
		numbers[n] = n
	}
	return &sightings{job: j, numbers: beam.CreateList(j.root, numbers)}
}

// expect takes the result of a chain whose outputs and failures are, between them, each value of t as text.
func (s *sightings) expect(scope beam.Scope, t reflect.Type, role string, result weir.Result) {
	prefix := fmt.Sprintf("%v as %s: ", t, role)
	texts := beam.Flatten(scope, result.Output, beam.ParDo(scope, originOrMessage, result.Failures))
	s.got = append(s.got, beam.ParDo(scope, &prefixFn{prefix}, texts))
	for n := range valuesOfEachType {
		s.want = append(s.want, prefix+show(nthValue(t, n)))
	}
}

func (s *sightings) check() {
	s.t.Helper()
	all := collect[string](s.job, beam.Flatten(s.root, s.got...))
	s.run()
	all.want(s.want...)
}

var errShowOrigin = errors.New("on purpose")

func originOrMessage(f weir.Failure) string {
	if f.ExceptionMessage == errShowOrigin.Error() {
		return f.OriginElement
	}
	return f.PipelineStep + ": " + f.ExceptionMessage
}

type prefixFn struct{ Prefix string }

func (fn *prefixFn) ProcessElement(text string) string { return fn.Prefix + text }

func withZero(key beam.X) (beam.X, int) { return key, 0 }

func keyOfEach(key beam.X, next func(*int) bool, emit func(beam.X)) {
	for n := 0; next(&n); {
		emit(key)
	}
}

func init() {
	register.Function1x1(originOrMessage)
	register.Function1x2(withZero)
	register.Function3x0(keyOfEach)
	register.DoFn1x1[string, string](&prefixFn{})
}

// generated is a type made from the seed, with its steps.
type generated struct {
	t                  reflect.Type
	make, show, refuse weir.ReflectedStep
}

var (
	anyOrigin      = weir.OriginFn(show)
	generatedTypes = generateTypes(80)
)

func generateTypes(n int) []generated {
	r, text := rand.New(rand.NewPCG(2024, 3)), typeOf[string]()
	all := make([]generated, n)
	for i := range all {
		t := randomType(r, 1+r.IntN(3))
		all[i] = generated{
			t:      t,
			make:   weir.ReflectedMapFn(typeOf[int](), t, func(n any) (any, error) { return nthValue(t, n.(int)), nil }),
			show:   weir.ReflectedMapFn(t, text, func(v any) (any, error) { return show(v), nil }),
			refuse: weir.ReflectedMapFn(text, text, func(any) (any, error) { return "", errShowOrigin }),
		}
	}
	return all
}

func TestGeneratedTypesThatAreAcceptedArriveIntact(t *testing.T) {
	s, accepted := newSightings(t), 0
	for i, g := range generatedTypes {
		if typecheck.Element(g.t) != nil {
			continue
		}
		accepted++
		scope := s.root.Scope(fmt.Sprint("Type", i))
		made := g.make.Apply(weir.ReflectedOf(scope, s.numbers), "Make")

		shown := g.show.Apply(made.Reshuffle("Spread").WithCopiedOrigin(anyOrigin), "Show", weir.EncodeElements())
		s.expect(scope, g.t, "element", shown.Result())
		s.expect(scope, g.t, "origin", g.refuse.Apply(shown.Reshuffle("Again"), "Refuse").Result())

		keys := beam.ParDo(scope, keyOfEach, beam.GroupByKey(scope, beam.ParDo(scope, withZero, made.Result().Output)))
		s.expect(scope, g.t, "key", g.show.Apply(weir.ReflectedOf(scope, keys), "ShowKey").Result())
	}
	if accepted < len(generatedTypes)/2 {
		t.Fatalf("only %d of %d types were accepted", accepted, len(generatedTypes))
	}
	s.check()
}

// showSide shows all of a side input, for its element 0.
type showSide[T any] struct{ Values weir.SideIter[T] }

func (step *showSide[T]) Process(_ context.Context, n int, emit func(string)) error {
	for value := range step.Values.All() {
		if n == 0 {
			emit(show(value))
		}
	}
	return nil
}

// inEveryRole declares the steps for a type that has a name, and returns the function that applies them.
func inEveryRole[T any]() func(*sightings, beam.Scope) {
	t := typeOf[T]()
	var (
		origin  = weir.OriginFn(func(v T) string { return show(v) })
		create  = weir.MapFn(func(n int) (T, error) { return nthValue(t, n).(T), nil })
		adapted = weir.AdaptFn[T, string](func(v T) string { return show(v) })
		refuse  = weir.MapFn(func(string) (string, error) { return "", errShowOrigin })
		side    = weir.StructFn[*showSide[T]]()
		pair    = weir.MapFn(func(v T) (weir.KV[T, box[T]], error) { return weir.KV[T, box[T]]{Key: v, Value: box[T]{v}}, nil })
		same    = weir.MapFn(func(kv weir.KV[T, box[T]]) (weir.KV[T, T], error) {
			return weir.KV[T, T]{Key: kv.Key, Value: kv.Value.Held}, nil
		})
		ungroup = weir.FlatMapFn(func(group weir.KV[T, []T]) (texts []string, _ error) {
			for _, value := range group.Value {
				if texts = append(texts, show(value)); show(value) != show(group.Key) {
					return nil, fmt.Errorf("%s is under the key %s", show(value), show(group.Key))
				}
			}
			return texts, nil
		})
	)
	return func(s *sightings, scope beam.Scope) {
		made := weir.Apply(weir.Of[int](scope, s.numbers), "Make", create)

		shown := weir.Apply(made.Reshuffle("Spread").WithOrigin(origin), "Show", adapted)
		s.expect(scope, t, "element", shown.Result())
		s.expect(scope, t, "origin", weir.Apply(shown.Reshuffle("Again"), "Refuse", refuse).Result())

		withSide := side(&showSide[T]{weir.SideIter[T]{From: made.Result().Output}})
		s.expect(scope, t, "side input", weir.Apply(weir.Of[int](scope, s.numbers), "Side", withSide).Result())

		pairs := weir.ResultKV(weir.Apply(weir.Apply(made, "Pair", pair).Reshuffle("Pairs"), "Same", same))
		groups := weir.OfGroups[T, T](scope, beam.GroupByKey(scope, pairs.Output))
		s.expect(scope, t, "key, value and field", weir.Apply(groups, "Ungroup", ungroup).Result())
	}
}

var namedTypes = []func(*sightings, beam.Scope){
	inEveryRole[json.RawMessage](), inEveryRole[net.IP](), inEveryRole[[]blob](), inEveryRole[list[list[kelvin]]](),
	inEveryRole[nickname](), inEveryRole[kelvin](), inEveryRole[ratio](), inEveryRole[cents](), inEveryRole[json.Number](),
	inEveryRole[severity](), inEveryRole[shouted](), inEveryRole[digest](), inEveryRole[couple[kelvin]](),
	inEveryRole[table[nickname, partial]](), inEveryRole[table[bool, *time.Time]](), inEveryRole[*string](), inEveryRole[*list[int]](),
	inEveryRole[time.Time](), inEveryRole[embedding](),
}

func TestNamedTypesArriveIntactInEveryRole(t *testing.T) {
	s := newSightings(t)
	for i, apply := range namedTypes {
		apply(s, s.root.Scope(fmt.Sprint("Type", i)))
	}
	s.check()
}

var (
	toNilJSON = giving(json.RawMessage(nil))
	quoteJSON = weir.MapFn(func(m json.RawMessage) (string, error) {
		text, err := json.Marshal(m)
		return string(text), err
	})
	toMapPointer = giving(&map[string]int{})
)

func TestANilRawMessageIsStillValidJSONAfterAShuffle(t *testing.T) {
	j := newJob(t)
	texts, _ := collectResult(j, weir.Apply(weir.Apply(start(j, "a"), "Nil", toNilJSON).Reshuffle("Spread"), "Quote", quoteJSON))
	j.run()
	texts.want("null")
}

func TestAPointerThatBeamCannotSubmitIsRefused(t *testing.T) {
	wantRefused(t, start(newJob(t), "a"), toMapPointer, "a pointer to a bare map or array cannot be an element")
}

// Beam keeps the later of two structs that have one short name.
var (
	toOtherPoint = giving(otherimage.Point{Name: "north"})
	toPoint      = giving(image.Pt(1, 2))
)

func TestAStructThatBeamTakesForAnotherIsRefusedOnlyAtAReshuffle(t *testing.T) {
	others := weir.Apply(start(newJob(t), "a"), "Other", toOtherPoint)
	wantPanic(t, func() { others.Reshuffle("Spread") },
		`step "Spread": a github.com/weirstream/weir/testdata/image.Point would be decoded as a image.Point`, "a short name that no other has")

	j := newJob(t)
	points, _ := collectResult(j, weir.Apply(start(j, "a"), "Point", toPoint).Reshuffle("Points"))
	j.run()
	points.want(image.Pt(1, 2))
}

// The bytes are those that Beam's own coders give, and so those that the first release stored.
func TestWhatBeamKeptWholeHasTheSameBytes(t *testing.T) {
	for stored, value := range map[string]any{
		"\x0b\"\\u003ctea\"":                    nickname("<tea"),
		"\x05\"\ufffd\"":                        nickname("\ufffd"),
		"\x04-0.5":                              kelvin(-0.5),
		"\x03120":                               cents(120),
		"\x05\"TEA\"":                           shouted("TEA"),
		"\x09[1,2,3,4]":                         digest{1, 2, 3, 4},
		"\x04null":                              table[nickname, partial](nil),
		"\x13{\"a\":{\"Shown\":\"b\"}}":         table[nickname, partial]{"a": {Shown: "b"}},
		"\x00\x00\x00\x02\x01{\x01}":            json.RawMessage("{}"),
		"\x01\x00\x142010-12-01T12:00:00Z":      noon,
		"\x01\x00\x192010-12-01T13:00:00+01:00": noon.In(time.FixedZone("", 3600)),
	} {
		var written bytes.Buffer
		must(t, beam.NewElementEncoder(reflect.TypeOf(value)).Encode(value, &written))
		read, err := beam.NewElementDecoder(reflect.TypeOf(value)).Decode(strings.NewReader(stored))
		if written.String() != stored || err != nil || show(read) != show(value) {
			t.Errorf("%#v is written as %q, want %q, which is read as %#v (%v)", value, &written, stored, read, err)
		}
	}
}

// During an upgrade, a copy of the first release reads what a newer one has written.
func TestBeamsJSONCoderStillReadsAStringThatIsNotUTF8(t *testing.T) {
	type undeclared string
	var written bytes.Buffer
	must(t, beam.NewElementEncoder(typeOf[nickname]()).Encode(nickname("caf\xe9"), &written))
	if read, err := beam.NewElementDecoder(typeOf[undeclared]()).Decode(&written); err != nil || read != undeclared("caf\ufffd") {
		t.Errorf("got %q, %v", read, err)
	}
}

func TestAFailuresInputIsDecodedIntactByAProgramWithoutItsStep(t *testing.T) {
	type undeclared float64
	var written bytes.Buffer
	must(t, beam.NewElementEncoder(typeOf[[]kelvin]()).Encode([]kelvin{1, kelvin(math.Inf(1))}, &written))
	read, err := weir.DecodeInput[[]undeclared](weir.Failure{InputElementBytes: written.Bytes(), InputElementCoder: "beam:[]weir_test.undeclared"})
	if err != nil || show(read) != "{0:1 1:+Inf}" {
		t.Errorf("got %v, %v", read, err)
	}
}

// unregistered gets its schema only when a pipeline is submitted, long after the coder of its field.
type unregistered struct{ Name shouted }

func TestTheManifestDescribesNamedTypesAsTheFirstReleaseDid(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	want := map[string]string{}
	for description, value := range map[string]any{
		"json<github.com/weirstream/weir_test.nickname>": nickname(""),
		"json<github.com/weirstream/weir_test.kelvin>":   kelvin(0),
		"json<ptr string>":                                              new(string),
		"iterable<varuintz<uint8>>":                                     json.RawMessage{},
		"{Name weir_test.shouted(string)}":                              unregistered{},
		"weir_test.selfCoded<github.com/weirstream/weir_test.currency>": currency(""),
	} {
		name := fmt.Sprint("Step", len(want))
		beam.Reshuffle(s.Scope(name), beam.Create(s, value))
		want[name] = description
	}
	planned, err := gosdk.Plan(t.Context(), p)
	must(t, err)
	for step, stored := range planned.Manifest(1).Steps {
		if name, _, _ := strings.Cut(step, "/"); want[name] == stored.Coder {
			delete(want, name)
		}
	}
	if len(want) > 0 {
		t.Errorf("the manifest lacks %q:\n%s", want, planned.Manifest(1).Encode())
	}
}

// currency gets its coder through an interface, and only after a step has declared it.
type (
	currency  string
	selfCoded interface{ code() string }
)

func (c currency) code() string { return string(c) }

func encodeSelfCoded(v selfCoded) []byte    { return []byte(v.code()) }
func decodeSelfCoded(data []byte) selfCoded { return currency(data) }

var _ = giving(currency(""))

func init() { beam.RegisterCoder(typeOf[selfCoded](), encodeSelfCoded, decodeSelfCoded) }
