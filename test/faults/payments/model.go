// Package payments has seeded input for examples/payments, and a model that works out what the
// example must make of an input. It imports neither Weir nor Beam, nor any code of the example.
package payments

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
)

const (
	dedupeSpan = 24 * time.Hour
	settleSpan = 15 * time.Minute
)

// event is an order or a payment.
type event struct {
	id, customer string
	amount       int64
	at           time.Time
	source       *kgo.Record
	matched      bool
	// contested is set for an order with a copy in another partition. Timing decides which of the two passes.
	contested bool
}

type minute struct {
	start   time.Time
	country string
}

type model struct {
	want      map[string]map[string]check.Want
	countries map[string]string
	revenue   map[minute]int64
	err       error
}

// Expect returns the results of an input once all its windows have closed. No record may be late,
// and a customer may not change after its first order. It fails if timing would decide between duplicates.
func Expect(prefix string, in Input) (check.Expectation, error) {
	m := &model{want: map[string]map[string]check.Want{}, countries: map[string]string{}, revenue: map[minute]int64{}}
	for _, name := range Outputs {
		m.want[name] = map[string]check.Want{}
	}
	m.load(in.Customers)
	orders, payments := m.parse("ParseOrder", in.Orders), m.parse("ParsePayment", in.Payments)
	for id, twins := range orders {
		for _, order := range m.dedupe(twins) {
			m.settle(order, payments[id])
		}
	}
	for _, ofOrder := range payments {
		for _, p := range ofOrder {
			if !p.matched {
				m.fail("Settle", p.source, unmatched)
			}
		}
	}
	for of, amount := range m.revenue {
		value := fmt.Sprintf(`{"minute":%q,"country":%q,"amount":%d}`, of.start.Format(time.RFC3339), of.country, amount)
		m.add("revenue", revenueKey(of.country, of.start), value)
	}
	return check.Expectation{Inputs: len(in.Orders) + len(in.Payments), Prefix: prefix, Outputs: Outputs, Want: m.want, Identify: identify}, m.err
}

func (m *model) add(output, key, value string) {
	m.want[output][key] = check.Want{Value: value, Times: m.want[output][key].Times + 1}
}

const unmatched = " (weir.unmatchedError)"

func (m *model) fail(step string, source *kgo.Record, kind string) {
	m.add("dlq", letterKey(source.Topic, fmt.Sprint(source.Partition), fmt.Sprint(source.Offset)), step+": "+content(source)+kind)
}

func (m *model) load(rows []*kgo.Record) {
	for _, r := range rows {
		var row struct{ Country string }
		switch {
		case r.Value == nil:
			delete(m.countries, string(r.Key))
		case json.Unmarshal(r.Value, &row) != nil || row.Country == "":
			m.fail("Table("+r.Topic+")", r, "")
		default:
			m.countries[string(r.Key)] = row.Country
		}
	}
}

// parse returns the events by their order's id.
func (m *model) parse(step string, records []*kgo.Record) map[string][]*event {
	events := map[string][]*event{}
	for _, r := range records {
		var v struct {
			ID, Order, Customer string
			Amount              *int64
			Time                time.Time
		}
		if err := json.Unmarshal(r.Value, &v); err != nil || v.ID+v.Order == "" || v.Amount == nil || v.Time.IsZero() {
			m.fail(step, r, "")
			continue
		}
		id := cmp.Or(v.ID, v.Order)
		events[id] = append(events[id], &event{id: id, customer: v.Customer, amount: *v.Amount, at: v.Time, source: r})
	}
	return events
}

// dedupe takes the orders of one id, those of each partition in their order.
func (m *model) dedupe(twins []*event) (passed []*event) {
	for i, order := range twins {
		first := slices.IndexFunc(twins[:i], func(seen *event) bool { return order.at.Sub(seen.at).Abs() <= dedupeSpan })
		switch {
		case first < 0:
			passed = append(passed, order)
		case twins[first].source.Partition == order.source.Partition:
		case string(twins[first].source.Value) == string(order.source.Value):
			twins[first].contested = true
		default:
			m.err = errors.Join(m.err, fmt.Errorf("timing decides what becomes of order %s: two partitions have it, with different values", order.id))
		}
	}
	return passed
}

func (m *model) settle(order *event, payments []*event) {
	country, known := m.countries[order.customer]
	if !known {
		m.failOrder("Customer", order, unmatched)
		return
	}
	sale := fmt.Sprintf(`{"id":%q,"country":%q,"amount":%d}`, order.id, country, order.amount)
	for _, p := range payments {
		if p.at.Sub(order.at).Abs() > settleSpan {
			continue
		}
		order.matched, p.matched = true, true
		if p.amount != order.amount {
			m.failOrder("Settle", order, "")
			continue
		}
		m.add("paid", saleKey(order.id, sale), "")
		later := slices.MaxFunc([]time.Time{order.at, p.at}, time.Time.Compare)
		m.revenue[minute{later.Truncate(time.Minute).UTC(), country}] += order.amount
	}
	if !order.matched {
		m.add("unpaid", saleKey(order.id, sale), "")
	}
}

func (m *model) failOrder(step string, order *event, kind string) {
	if order.contested {
		m.err = errors.Join(m.err, fmt.Errorf("timing decides the origin of the failure of order %s: two partitions have it", order.id))
	}
	m.fail(step, order.source, kind)
}
