package weir_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	_ "github.com/weirstream/weir/runner"
)

// Steps are declared at package level, so that every worker has them.
var (
	originalLine  = weir.OriginFn(func(line string) string { return line })
	splitFields   = weir.FlatMapFn(func(line string) ([]string, error) { return strings.Fields(line), nil })
	parseQuantity = weir.MapFn(strconv.Atoi)
)

func init() { register.Function1x0(printFailure) }

func printFailure(f weir.Failure) {
	fmt.Printf("%s failed on %q", f.PipelineStep, f.InputElement)
	if f.HasOrigin {
		fmt.Printf(" from %q", f.OriginElement)
	}
	if f.Attempts > 1 {
		fmt.Printf(" after %d attempts", f.Attempts)
	}
	fmt.Println(":", f.ExceptionMessage)
}

func runAndPrint(p *beam.Pipeline, res weir.Result) {
	beam.ParDo0(p.Root(), printFailure, res.Failures)
	if _, err := beam.Run(context.Background(), "weir", p); err != nil {
		fmt.Println(err)
	}
}

func Example() {
	p, s := beam.NewPipelineWithRoot()
	lines := weir.Of[string](s, beam.Create(s, "1 2", "3 four")).WithOrigin(originalLine)
	fields := weir.Apply(lines, "Split", splitFields)
	runAndPrint(p, weir.Apply(fields, "Parse", parseQuantity).Result())
	// Output: Parse failed on "four" from "3 four": strconv.Atoi: parsing "four": invalid syntax
}

// Price is a struct step with configuration and a side input.
type Price struct {
	Currency string
	Cents    weir.SideMap[string, int]
}

func (p *Price) Process(_ context.Context, item string, emit func(string)) error {
	cents := p.Cents.Get(item)
	if len(cents) == 0 {
		return fmt.Errorf("no price in %s", p.Currency)
	}
	emit(fmt.Sprint(item, ": ", cents[0]))
	return nil
}

var priceStep = weir.StructFn[*Price]()

func init() { register.Function1x2(listPrice) }

func listPrice(item string) (string, int) { return item, 250 }

func ExampleStructFn() {
	p, s := beam.NewPipelineWithRoot()
	list := beam.ParDo(s, listPrice, beam.Create(s, "tea"))
	items := weir.Of[string](s, beam.Create(s, "tea", "cake"))
	step := priceStep(&Price{Currency: "EUR", Cents: weir.SideMap[string, int]{From: list}})
	runAndPrint(p, weir.Apply(items, "Price", step).Result())
	// Output: Price failed on "cake": no price in EUR
}

// firstLetter was written for beam.ParDo, and panics on an empty word.
func firstLetter(word string, emit func(string)) { emit(word[:1]) }

var initials = weir.AdaptFn[string, string](firstLetter)

func ExampleAdaptFn() {
	p, s := beam.NewPipelineWithRoot()
	runAndPrint(p, weir.Apply(weir.Of[string](s, beam.Create(s, "weir", "")), "Initials", initials).Result())
	// Output: Initials failed on "": panic: runtime error: slice bounds out of range [:1] with length 0
}

var (
	lastFour = weir.InputFn(func(card string) string { return "****" + card[len(card)-4:] })
	charge   = weir.MapFn(func(card string) (bool, error) { return false, weir.Transient(errors.New("the bank is busy")) })
)

func ExampleRetry() {
	p, s := beam.NewPipelineWithRoot()
	cards := weir.Of[string](s, beam.Create(s, "4000123456789010")).With(lastFour)
	runAndPrint(p, weir.Apply(cards, "Charge", charge, weir.Retry(3, time.Millisecond, time.Second)).Result())
	// Output: Charge failed on "****9010" after 3 attempts: the bank is busy
}
