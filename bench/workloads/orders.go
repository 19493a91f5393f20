//go:build linux

package main

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

var (
	parse    = weir.MapFn(func(r kafkaio.Record) (Order, error) { return parseOrder(r.Value) })
	enrich   = weir.MapFn(enrichOrder)
	validate = weir.FilterFn(validateOrder)
	encode   = weir.MapFn(func(o Order) (kafkaio.Record, error) {
		return kafkaio.Record{Key: []byte(o.Invoice), Value: o.json()}, nil
	})

	// With these a letter's input is the same text on every side.
	recordText = weir.InputFn(func(r kafkaio.Record) string { return string(r.Value) })
	orderText  = weir.InputFn(func(o Order) string { return string(o.json()) })
)

// orders gives the valid orders as JSON, and writes the failures as dead letters.
func orders(s beam.Scope, lines beam.PCollection) beam.PCollection {
	in := weir.Of[kafkaio.Record](s, lines).WithOrigin(dlq.KafkaOrigin).With(recordText, orderText)
	parsed := weir.Apply(in, "Parse", parse)
	enriched := weir.Apply(parsed, "Enrich", enrich)
	valid := weir.Apply(enriched, "Validate", validate)
	res := weir.Apply(valid, "Encode", encode).Result()
	dlq.Write(s, cluster(), *letters, res.Failures)
	return res.Output
}
