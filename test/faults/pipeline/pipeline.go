// Package pipeline is what the fault suite's workers run. It uses only Weir's public API.
package pipeline

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

var (
	parse    = weir.MapFn(func(r kafkaio.Record) (event, error) { return parseEvent(string(r.Value)) })
	validate = weir.FilterFn(validateEvent)
)

func init() {
	for _, t := range []any{event{}, tailFn{}, balanceFn{}, alarmFn{}} {
		beam.RegisterType(reflect.TypeOf(t))
	}
	for _, fn := range []any{lineRecord, byAccount, amountByAccount, add, sumRecord, byBranch, totalRecord} {
		beam.RegisterFunction(fn)
	}
}

// New builds the pipeline over the topics whose names start with app, and over the given files.
// The service that it calls is down while the file down exists.
func New(cluster kafkaio.Cluster, app string, files []string, down string) *beam.Pipeline {
	p, s := beam.NewPipelineWithRoot()
	write := func(name string, records beam.PCollection) {
		kafkaio.Write(s.Scope("Write "+name), cluster, app+"-"+name, records)
	}

	// No partition may count as idle, or an outage of the feed would make its records late.
	records := kafkaio.Read(s, cluster, app+"-events", kafkaio.OutOfOrder(200*time.Millisecond), kafkaio.IdleTimeout(24*time.Hour))
	parsed := weir.Apply(weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin), "Parse", parse)
	valid := weir.Apply(weir.Apply(parsed, "Validate", validate), "Charge", charge(&chargeFn{down}), chargeOptions...).Result()
	dlq.Write(s, cluster, app+"-dead", valid.Failures)
	tailed := beam.ParDo(s.Scope("Tail"), &tailFn{}, beam.CreateList(s, files))

	// The two Flattens share both inputs, and the second takes one of them twice.
	all := beam.Flatten(s, valid.Output, tailed)
	weighted := beam.Flatten(s, valid.Output, tailed, valid.Output)
	write("lines", beam.ParDo(s, lineRecord, all))

	seconds := beam.WindowInto(s, window.NewFixedWindows(time.Second), beam.ParDo(s, amountByAccount, weighted))
	sums := beam.CombinePerKey(s.Scope("Sum"), add, seconds)
	write("sums", beam.ParDo(s, sumRecord, sums))
	spans := beam.WindowInto(s, window.NewFixedWindows(10*time.Second), beam.ParDo(s, byBranch, sums))
	write("totals", beam.ParDo(s, totalRecord, beam.GroupByKey(s.Scope("Total"), spans)))

	accounts := beam.ParDo(s, byAccount, all)
	write("balances", beam.ParDo(s.Scope("Balance"), newBalanceFn(), accounts))
	write("alarms", beam.ParDo(s.Scope("Alarm"), newAlarmFn(), accounts))
	return p
}

func parseEvent(line string) (e event, err error) {
	_, err = fmt.Sscan(line, &e.ID, &e.Account, &e.Amount, &e.At, &e.Alarm)
	e.describe(line)
	return e, err
}

// validateEvent leaves a step in each way that there is.
func validateEvent(e event) (bool, error) {
	switch {
	case e.Amount == 13:
		panic("an unlucky amount")
	case e.Amount < 0:
		return false, errors.New("a negative amount")
	}
	return e.Amount > 0, nil
}

func record(key, value string) kafkaio.Record {
	return kafkaio.Record{Key: []byte(key), Value: []byte(value)}
}

func lineRecord(at beam.EventTime, e event) kafkaio.Record {
	return record(strconv.FormatInt(e.ID, 10), fmt.Sprint(e.Account, e.Amount, at.Milliseconds()))
}

func byAccount(e event) (int64, event) { return e.Account, e }

func amountByAccount(e event) (int64, int64) { return e.Account, e.Amount }

func add(a, b int64) int64 { return a + b }

func windowKey(w beam.Window, key int64) string {
	return fmt.Sprint(w.(window.IntervalWindow).Start.Milliseconds(), key)
}

func sumRecord(w beam.Window, account, sum int64) kafkaio.Record {
	return record(windowKey(w, account), fmt.Sprint(sum))
}

func byBranch(account, sum int64) (int64, int64) { return account % 7, sum }

func totalRecord(w beam.Window, branch int64, sums func(*int64) bool) kafkaio.Record {
	var count, total, sum int64
	for sums(&sum) {
		count, total = count+1, total+sum
	}
	return record(windowKey(w, branch), fmt.Sprint(count, total))
}
