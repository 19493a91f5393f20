package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

// payment is a record whose key is a user, and whose value is "second,amount".
// A record with no key is a tick, which only moves the watermark.
type payment struct {
	User           string
	Second, Amount int
	Source         kafkaio.Record
}

// entry is a payment's second and amount.
type entry = weir.KV[int, money]

// Beam's own coder for these two is JSON.
type (
	userName string
	money    float64
)

var (
	paymentCount = beam.NewCounter("program", "payments")
	amountSpread = beam.NewDistribution("program", "amounts")
)

var (
	bySecond = kafkaio.EventTime(eventTime)
	parse    = weir.AdaptFn[kafkaio.Record, payment](parsePayment)
	price    = weir.StructFn[*pricer]()
	rank     = weir.AdaptFn[payment, string](rankInMinute)
	amount   = weir.MapFn(func(p payment) (int, error) { return p.Amount, nil })
	encode   = weir.MapFn(func(line string) (kafkaio.Record, error) { return kafkaio.Record{Value: []byte(line)}, nil })

	amountByUser = weir.MapFn(func(p payment) (weir.KV[string, int], error) {
		return weir.KV[string, int]{Key: p.User, Value: p.Amount}, nil
	})
	paymentByUser = weir.MapFn(func(p payment) (weir.KV[string, payment], error) {
		return weir.KV[string, payment]{Key: p.User, Value: p}, nil
	})
	entryByUser = weir.MapFn(func(p payment) (weir.KV[userName, entry], error) {
		return weir.KV[userName, entry]{Key: userName(p.User), Value: entry{Key: p.Second, Value: money(p.Amount)}}, nil
	})
)

func init() {
	beam.RegisterFunction(listRates)
	beam.RegisterFunction(sourceByUser)
	beam.RegisterFunction(failureByStep)
}

func eventTime(r kafkaio.Record) (time.Time, bool) {
	text, _, _ := strings.Cut(string(r.Value), ",")
	sinceEpoch, err := time.ParseDuration(text + "s")
	return time.Unix(0, 0).Add(sinceEpoch), err == nil
}

func parsePayment(ctx context.Context, r kafkaio.Record, emit func(payment)) error {
	if r.Key == nil {
		return nil
	}
	secondText, amountText, _ := strings.Cut(string(r.Value), ",")
	second, secondErr := strconv.Atoi(secondText)
	amount, amountErr := strconv.Atoi(amountText)
	if err := errors.Join(secondErr, amountErr); err != nil {
		return err
	}
	paymentCount.Inc(ctx, 1)
	amountSpread.Update(ctx, int64(amount))
	emit(payment{User: string(r.Key), Second: second, Amount: amount, Source: r})
	return nil
}

func sourceByUser(p payment) (string, kafkaio.Record) { return p.User, p.Source }

func failureByStep(f weir.Failure) (string, weir.Failure) { return f.PipelineStep, f }

// listRates gives the user named "uN" the rate N+2.
func listRates(_ []byte, emit func(string, int)) {
	for n := range 10 {
		emit(fmt.Sprint("u", n), n+2)
	}
}

// pricer multiplies an amount by its user's rate, and fails the largest amounts of each minute.
type pricer struct {
	Rates   weir.SideMap[string, int]
	Amounts weir.SideIter[int]
}

func (f *pricer) Process(_ context.Context, p payment, emit func(string)) error {
	time.Sleep(*slowness)
	if p.Amount == slices.Max(slices.Collect(f.Amounts.All())) {
		return errors.New("no amount of the minute is larger")
	}
	for _, rate := range f.Rates.Get(p.User) {
		emit(fmt.Sprintf("price %s %d: %d", p.User, p.Second, p.Amount*rate))
	}
	return nil
}

func rankInMinute(p payment, next func(*int) bool) string {
	var other, larger int
	for next(&other) {
		if other > p.Amount {
			larger++
		}
	}
	return fmt.Sprintf("rank %s %d: %d", p.User, p.Second, larger)
}
