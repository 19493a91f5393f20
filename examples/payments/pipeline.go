package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

var (
	byTime        = kafkaio.EventTime(eventTime)
	parseOrder    = weir.MapFn(order)
	parsePayment  = weir.MapFn(payment)
	parseCustomer = weir.MapFn(customer)
	dedupe        = weir.DedupeFn(orderID)
	addCountry    = weir.LookupFn(func(o Order) string { return o.Customer }, sale)
	settle        = weir.JoinFn(func(s Sale) string { return s.ID }, paidOrder, checkAmount)
	sum           = weir.AggregateFn(func(s Sale) (string, int64, error) { return s.Country, s.Amount, nil }, add)
	encodeSale    = weir.MapFn(func(s Sale) (kafkaio.Record, error) { return record(s.ID, s) })
	encodeRevenue = weir.MapFn(func(w weir.Windowed[string, int64]) (kafkaio.Record, error) {
		return record(w.Key, Revenue{Minute: w.Start, Country: w.Key, Amount: w.Value})
	})
)

// build settles orders against payments. Every topic's name starts with prefix, and every read has the options.
func build(s beam.Scope, cluster kafkaio.Cluster, prefix string, options ...kafkaio.ReadOption) {
	read := func(topic string) weir.Composer[kafkaio.Record] {
		records := kafkaio.Read(s, cluster, prefix+topic, append(options, byTime, kafkaio.OutOfOrder(time.Minute))...)
		return weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
	}
	customers := kafkaio.Table(s, cluster, prefix+"customers", parseCustomer, options...)
	orders := weir.Apply(read("orders"), "ParseOrder", parseOrder)
	payments := weir.Apply(read("payments"), "ParsePayment", parsePayment)

	unique := weir.Apply(orders, "Dedupe", dedupe(24*time.Hour))
	sales := weir.Apply(unique, "Customer", addCountry(customers), weir.FailUnmatched())
	paid, unpaid := weir.LeftJoin(sales, payments, "Settle", settle.Within(15*time.Minute), weir.FailUnmatched())
	revenue := weir.Apply(paid, "Revenue", sum(window.NewFixedWindows(time.Minute)))

	dlq.EndInTopic(s, cluster, prefix+"paid", weir.Apply(paid, "EncodePaid", encodeSale))
	dlq.EndInTopic(s, cluster, prefix+"unpaid", weir.Apply(unpaid, "EncodeUnpaid", encodeSale))
	dlq.EndInTopic(s, cluster, prefix+"revenue", weir.Apply(revenue, "EncodeRevenue", encodeRevenue))
	dlq.Write(s, cluster, prefix+"dlq", weir.Failures(orders))
}

func orderID(o Order) string     { return o.ID }
func paidOrder(p Payment) string { return p.Order }
func add(a, b int64) int64       { return a + b }

func sale(o Order, c Customer) (Sale, error) {
	return Sale{ID: o.ID, Country: c.Country, Amount: o.Amount}, nil
}

func checkAmount(s Sale, p Payment) (Sale, error) {
	if p.Amount != s.Amount {
		return s, fmt.Errorf("the order is for %d cents, and its payment for %d", s.Amount, p.Amount)
	}
	return s, nil
}

func eventTime(r kafkaio.Record) (time.Time, bool) {
	var s stamp
	err := json.Unmarshal(r.Value, &s)
	return s.Time, err == nil && !s.Time.IsZero()
}

func order(r kafkaio.Record) (Order, error) {
	var o orderRecord
	if err := json.Unmarshal(r.Value, &o); err != nil {
		return Order{}, err
	}
	amount, err := o.amountOf(o.ID)
	return Order{ID: o.ID, Customer: o.Customer, Amount: amount}, err
}

func payment(r kafkaio.Record) (Payment, error) {
	var p paymentRecord
	if err := json.Unmarshal(r.Value, &p); err != nil {
		return Payment{}, err
	}
	amount, err := p.amountOf(p.Order)
	return Payment{Order: p.Order, Amount: amount}, err
}

func (s stamp) amountOf(order string) (int64, error) {
	if order == "" || s.Time.IsZero() || s.Amount == nil {
		return 0, errors.New("it lacks the order's id, its time or its amount")
	}
	return *s.Amount, nil
}

func customer(r kafkaio.Record) (c Customer, err error) {
	if err = json.Unmarshal(r.Value, &c); err == nil && c.Country == "" {
		err = errors.New("it lacks the country")
	}
	return c, err
}

func record[T Sale | Revenue](key string, value T) (kafkaio.Record, error) {
	text, err := json.Marshal(value)
	return kafkaio.Record{Key: []byte(key), Value: text}, err
}
