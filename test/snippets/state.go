package snippets

import (
	"context"
	"errors"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

// The element types of the steps with state.
type (
	// Customer is a table's row.
	Customer struct{ Country string }
	// Payment is joined with an Order.
	Payment struct {
		ID, Order, Card string
		Amount          float64
	}
	// Receipt is what that gives.
	Receipt struct{ Order, Payment string }
	// Spending is what a timer gives.
	Spending struct {
		Card   string
		Amount float64
	}
)

var customerOf func(kafkaio.Record) (Customer, error)

var (
	parseCustomer = weir.MapFn(customerOf) // func(kafkaio.Record) (Customer, error)
	addCountry    = weir.LookupFn(
		func(o Order) string { return o.Customer },
		func(o Order, c Customer) (Order, error) { o.Country = c.Country; return o, nil })
)

// Located looks rows up.
func Located(s beam.Scope, cluster kafkaio.Cluster, orders weir.Composer[Order]) weir.Composer[Order] {
	customers := kafkaio.Table(s, cluster, "customers", parseCustomer)
	located := weir.Apply(orders, "Customer", addCountry(customers), weir.FailUnmatched())
	return located
}

// Priced looks versions up.
func Priced(s beam.Scope, cluster kafkaio.Cluster, orders weir.Composer[Order], parseRate weir.Step[kafkaio.Record, float64], inEuros func(weir.Table[float64]) weir.Step[Order, Order]) weir.Composer[Order] {
	rates := kafkaio.Table(s, cluster, "rates", parseRate).AsOfEventTime(7 * 24 * time.Hour)
	priced := weir.Apply(orders, "Price", inEuros(rates))
	return priced
}

var match = weir.JoinFn(
	func(o Order) string { return o.ID },
	func(p Payment) string { return p.Order },
	func(o Order, p Payment) (Receipt, error) {
		if p.Amount != o.Total {
			return Receipt{}, errors.New("the amounts differ")
		}
		return Receipt{Order: o.ID, Payment: p.ID}, nil
	})

// Settled joins two streams.
func Settled(orders weir.Composer[Order], payments weir.Composer[Payment]) (weir.Composer[Receipt], weir.Composer[Order]) {
	receipts, unpaid := weir.LeftJoin(orders, payments, "Settle", match.Within(15*time.Minute))
	return receipts, unpaid
}

var once = weir.DedupeFn(func(o Order) string { return o.ID })

// Unique drops duplicates.
func Unique(orders weir.Composer[Order]) weir.Composer[Order] {
	unique := weir.Apply(orders, "Dedupe", once(24*time.Hour))
	return unique
}

var total = weir.AggregateFn(
	func(o Order) (string, float64, error) { return o.Country, o.Total, nil },
	func(a, b float64) float64 { return a + b })

// Summed aggregates.
func Summed(orders weir.Composer[Order]) weir.Composer[weir.Windowed[string, float64]] {
	perMinute := weir.Apply(orders, "Revenue", total(window.NewFixedWindows(time.Minute)))
	return perMinute
}

// Limit is a keyed step.
type Limit struct {
	Most  float64
	Spent weir.ValueState[float64]
	Quiet weir.EventTimers
}

// Process takes a payment.
func (l *Limit) Process(ctx context.Context, card string, p Payment, _ func(Spending)) error {
	spent, _ := l.Spent.Get()
	if spent+p.Amount > l.Most {
		return errors.New("the card is over its limit")
	}
	l.Spent.Set(spent + p.Amount)
	l.Quiet.Set("report", weir.EventTime(ctx).ToTime().Add(time.Hour))
	return nil
}

// OnTimer reports.
func (l *Limit) OnTimer(_ context.Context, card, name string, emit func(Spending)) error {
	spent, _ := l.Spent.Get()
	l.Spent.Clear()
	emit(Spending{Card: card, Amount: spent})
	return nil
}

var limit = weir.KeyedFn[*Limit](func(p Payment) string { return p.Card })

// Limited applies it.
func Limited(payments weir.Composer[Payment]) weir.Composer[Spending] {
	spendings := weir.Apply(payments, "Limit", limit(&Limit{Most: 1000}))
	return spendings
}

// Routed branches and merges.
func Routed(s beam.Scope, cluster kafkaio.Cluster, orders weir.Composer[Order], isLarge, review weir.Step[Order, Order], encode weir.Step[Order, kafkaio.Record]) {
	large, small := weir.Branch(orders, "Size", isLarge) // isLarge is a FilterFn
	all := weir.Apply(large, "Review", review).Merge("All", small)
	dlq.EndInTopic(s, cluster, "accepted", weir.Apply(all, "Encode", encode))
	dlq.Write(s, cluster, "dlq", weir.Failures(orders))
}
