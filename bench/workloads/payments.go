//go:build linux

package main

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/kafkaio"
)

func init() {
	register.Function2x1(amountByAccount)
	register.Function1x3(paymentByAccount)
	register.Function2x1(add)
	register.Function3x1(sumRecord)
	register.Function2x1(paymentRecord)
	register.DoFn4x1[state.Provider, int64, int64, func(kafkaio.Record), error](&totalFn{})
}

// amountByAccount reads a payment, "id,account,amount". An empty record only moves the watermark.
func amountByAccount(r kafkaio.Record, emit func(int64, int64)) error {
	if len(r.Value) == 0 {
		return nil
	}
	f := fields{rest: r.Value}
	f.next()
	account, amount := f.number(), f.number()
	if f.err == nil {
		emit(account, amount)
	}
	return f.err
}

// windowedSum gives each account's sum for each minute.
func windowedSum(s beam.Scope, payments beam.PCollection) beam.PCollection {
	minutes := beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.ParDo(s, amountByAccount, payments))
	return beam.ParDo(s, sumRecord, beam.CombinePerKey(s, add, minutes))
}

func add(a, b int64) int64 { return a + b }

func sumRecord(w beam.Window, account, sum int64) kafkaio.Record {
	return kafkaio.Record{Key: joined(startOf(w), account), Value: joined(sum)}
}

// runningTotals keeps each account's total, and gives it at every payment but the account's first.
func runningTotals(s beam.Scope, payments beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &totalFn{Total: state.MakeValueState[int64]("total")}, beam.ParDo(s, amountByAccount, payments))
}

type totalFn struct{ Total state.Value[int64] }

func (fn *totalFn) ProcessElement(p state.Provider, account, amount int64, emit func(kafkaio.Record)) error {
	total, known, err := fn.Total.Read(p)
	if err != nil {
		return err
	}
	total += amount
	if known {
		emit(kafkaio.Record{Key: joined(account), Value: joined(total)})
	}
	return fn.Total.Write(p, total)
}

// shuffle gives each payment its account as key, and sends it through one shuffle.
func shuffle(s beam.Scope, payments beam.PCollection) beam.PCollection {
	return beam.ParDo(s, paymentRecord, beam.Reshuffle(s, beam.ParDo(s, paymentByAccount, payments)))
}

func paymentByAccount(r kafkaio.Record) (int64, []byte, error) {
	f := fields{rest: r.Value}
	f.next()
	account := f.number()
	return account, r.Value, f.err
}

func paymentRecord(account int64, payment []byte) kafkaio.Record {
	return kafkaio.Record{Key: joined(account), Value: payment}
}
