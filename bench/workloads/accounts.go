//go:build linux

package main

import (
	"reflect"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/kafkaio"
)

func init() {
	beam.RegisterType(reflect.TypeFor[account]())
	register.DoFn4x1[state.Provider, int64, int64, func(kafkaio.Record), error](&accountFn{})
}

// accounts is runningTotals with a struct for each key, which a migration has to convert.
func accounts(s beam.Scope, payments beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &accountFn{Account: state.MakeValueState[account]("account")}, beam.ParDo(s, amountByAccount, payments))
}

type accountFn struct{ Account state.Value[account] }

func (fn *accountFn) ProcessElement(p state.Provider, id, amount int64, emit func(kafkaio.Record)) error {
	a, known, err := fn.Account.Read(p)
	if err != nil {
		return err
	}
	a.Total, a.Payments = a.Total+amount, a.Payments+1
	if known {
		emit(kafkaio.Record{Key: joined(id), Value: append(joined(a.Total, a.Payments), a.Owner...)})
	} else {
		a.Owner = " of customer " + strconv.FormatInt(id, 10)
	}
	return fn.Account.Write(p, a)
}
