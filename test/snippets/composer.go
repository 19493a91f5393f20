package snippets

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/weirtest"
)

// Readme is the chain on the first screen.
func Readme(s beam.Scope, lines beam.PCollection, wholeLine weir.Origin[string], parse weir.Step[string, Order], enrich, validate weir.Step[Order, Order]) weir.Result {
	in := weir.Of[string](s, lines).WithOrigin(wholeLine)
	parsed := weir.Apply(in, "Parse", parse)                   // func(string) (Order, error)
	enriched := weir.Apply(parsed, "Enrich", enrich)           // func(Order) (Order, error)
	res := weir.Apply(enriched, "Validate", validate).Result() // res.Output, res.Failures
	return res
}

var (
	payload = weir.OriginFn(func(m Message) string { return m.Payload })
	parse   = weir.MapFn(parseOrder) // func(Message) (Order, error)
	lines   = weir.FlatMapFn(split)  // func(Order) ([]Line, error)
	valid   = weir.FilterFn(check)   // func(Line) (bool, error)
)

func build(s beam.Scope, messages beam.PCollection) weir.Result {
	in := weir.Of[Message](s, messages).WithOrigin(payload)
	orders := weir.Apply(in, "Parse", parse)
	all := weir.Apply(orders, "Split", lines)
	return weir.Apply(all, "Validate", valid).Result() // .Output, .Failures
}

var _ = build

// Convert is a struct step.
type Convert struct {
	Currency string                        // reaches the workers as JSON
	Rates    weir.SideMap[string, float64] // a side input
	client   *Client                       // made on the worker
}

// Setup runs on the worker.
func (c *Convert) Setup(ctx context.Context) (err error) { c.client, err = dial(ctx); return err }

// Process runs for each element.
func (c *Convert) Process(ctx context.Context, o Order, emit func(Order)) error {
	total, err := c.client.Convert(ctx, o.Total, c.Currency, c.Rates.Get(o.Currency))
	emit(Order{ID: o.ID, Total: total, Currency: c.Currency})
	return err
}

var convert = weir.StructFn[*Convert]()

// StructStep applies a struct step.
func StructStep(orders weir.Composer[Order], currency *string, rates beam.PCollection) weir.Composer[Order] {
	converted := weir.Apply(orders, "Convert", convert(&Convert{
		Currency: *currency,
		Rates:    weir.SideMap[string, float64]{From: rates},
	}))
	return converted
}

type parseFn struct{ Separator string }

// Adapted applies code that was written for beam.ParDo.
func Adapted(lines weir.Composer[string], extractWords func(string, func(string)), separator *string, catalogue beam.PCollection) (weir.Composer[string], weir.Composer[Order]) {
	var (
		words = weir.AdaptFn[string, string](extractWords) // func(string, func(string))
		parse = weir.AdaptDoFn[string, Order, *parseFn]()
	)

	each := weir.Apply(lines, "Words", words)
	orders := weir.Apply(lines, "Parse", parse(&parseFn{Separator: *separator}).WithSideInputs(catalogue))
	return each, orders
}

type exportFn struct{ Step string }

func scoreOrFail(origin []byte, o Order, emit func([]byte, Order), fail func([]byte, weir.Failure)) {
	if o.Total < 0 {
		fail(origin, weir.NewFailure("Score", o, errors.New("the total is negative")))
		return
	}
	emit(origin, o)
}

var score = weir.TransformWithOrigins[Order, Order](func(s beam.Scope, _ string, in beam.PCollection) weir.Result {
	out, failures := beam.ParDo2(s, scoreOrFail, in)
	return weir.Result{Output: out, Failures: failures}
})

var _ = score

// Transformed applies a transform that handles its own errors.
func Transformed(orders weir.Composer[Order], keyByID func(Order) (string, Order)) weir.Composer[Order] {
	export := weir.Transform[Order, Order](func(s beam.Scope, name string, in beam.PCollection) weir.Result {
		out, failures := beam.ParDo2(s, &exportFn{Step: name}, beam.ParDo(s, keyByID, in))
		return weir.Result{Output: out, Failures: failures}
	})
	exported := weir.Apply(orders.WithoutOrigin(), "Export", export)
	return exported
}

// Tested runs a chain in a test.
func Tested(t *testing.T, number weir.Step[string, int]) ([]int, []weir.Failure) {
	outputs, failures := weirtest.Run(t, []string{"1", "x"},
		func(_ beam.Scope, in weir.Composer[string]) weir.Composer[int] {
			return weir.Apply(in, "Parse", number) // number = weir.MapFn(strconv.Atoi)
		})
	return outputs, failures
}
