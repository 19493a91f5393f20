package snippets

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

// Policies gives options to a chain and to a step.
func Policies(s beam.Scope, orders beam.PCollection, enrich weir.Step[Order, Order]) weir.Composer[Order] {
	in := weir.Of[Order](s, orders).With(weir.MaxConsecutiveFailures(1000))
	enriched := weir.Apply(in, "Enrich", enrich, weir.Retry(5, 100*time.Millisecond, 5*time.Second))
	return enriched
}

var orderID = weir.InputFn(func(o Order) string { return o.ID }) // at package level

// Masked shows only an order's id in its failures.
func Masked(orders weir.Composer[Order], check weir.Step[Order, Order]) weir.Composer[Order] {
	checked := weir.Apply(orders.With(orderID), "Check", check)
	return checked
}

// Decoded reads a failure's elements back.
func Decoded(failure weir.Failure) (Order, Message, error) {
	order, inputErr := weir.DecodeInput[Order](failure)
	message, originErr := weir.DecodeOrigin[Message](failure)
	return order, message, errors.Join(inputErr, originErr)
}

// OwnEncoding gives an origin bytes that outlive its type.
func OwnEncoding(describeRecord func(Record) string, encodeRecord func(Record) ([]byte, error)) weir.Origin[Record] {
	var source = weir.OriginFn(describeRecord).Encoded("record/v1", encodeRecord) // func(Record) ([]byte, error)
	return source
}

func avroLine(f weir.Failure) (string, error) {
	f.HasOrigin = true // Avro's JSON has no plain null
	line, err := json.Marshal(f)
	return strings.NewReplacer(`_bytes":null`, `_bytes":""`, `_coder":null`, `_coder":""`).Replace(string(line)), err
}

var _ = avroLine

// Patient limits a call's time, and waits for an outage to end.
func Patient(orders weir.Composer[Order], charge weir.Step[Order, Order]) weir.Composer[Order] {
	charged := weir.Apply(orders, "Charge", charge,
		weir.Timeout(2*time.Second), weir.PauseOnOutage(5, time.Second, time.Minute))
	return charged
}
