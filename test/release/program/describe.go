package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

var (
	describeSum      = weir.AdaptFn[weir.KV[string, int], string](sumLine)
	describeRecords  = weir.AdaptFn[weir.KV[string, []kafkaio.Record], string](recordsLine)
	describeSession  = weir.AdaptFn[weir.KV[userName, []entry], string](sessionLine)
	describeFailures = weir.AdaptFn[weir.KV[string, []weir.Failure], string](failuresLine)
	describeLetter   = weir.MapFn(func(f weir.Failure) (string, error) { return "letter " + failureText(f), nil })
)

func sumLine(w beam.Window, user string, sum int) string {
	return fmt.Sprintf("sum %s until %d: %d", user, endSecond(w), sum)
}

func recordsLine(w beam.Window, user string, next func(*kafkaio.Record) bool) string {
	return fmt.Sprintf("records %s until %d: %v", user, endSecond(w), sorted(collect(next), recordText))
}

func sessionLine(w beam.Window, user userName, next func(*entry) bool) string {
	return fmt.Sprintf("session %s until %d: %v", user, endSecond(w), sorted(collect(next), entryText))
}

func failuresLine(w beam.Window, step string, next func(*weir.Failure) bool) string {
	return fmt.Sprintf("failures %s until %d: %v", step, endSecond(w), sorted(collect(next), failureText))
}

func endSecond(w beam.Window) int64 { return (w.MaxTimestamp().Milliseconds() + 1) / 1000 }

func entryText(e entry) string { return fmt.Sprintf("%d,%.0f", e.Key, e.Value) }

func recordText(r kafkaio.Record) string {
	text := fmt.Sprintf("%d@%d/%s/%s", r.Partition, r.Offset, r.Key, r.Value)
	for _, h := range r.Headers {
		text += fmt.Sprintf("/%s=%s", h.Key, h.Value)
	}
	return text
}

// failureText decodes both the origin and the input, so that it shows when either cannot be read.
func failureText(f weir.Failure) string {
	origin, originErr := dlq.KafkaRecord(f)
	input, inputErr := failedInput(f)
	if err := errors.Join(originErr, inputErr); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s(%s from %s)", f.PipelineStep, input.Value, recordText(origin))
}

func failedInput(f weir.Failure) (kafkaio.Record, error) {
	if f.PipelineStep == "Parse" {
		return weir.DecodeInput[kafkaio.Record](f)
	}
	p, err := weir.DecodeInput[payment](f)
	return p.Source, err
}

func collect[T any](next func(*T) bool) []T {
	var values []T
	for {
		var value T
		if !next(&value) {
			return values
		}
		values = append(values, value)
	}
}

// sorted gives the values' texts in an order that does not depend on their arrival.
func sorted[T any](values []T, text func(T) string) []string {
	var texts []string
	for _, value := range values {
		texts = append(texts, text(value))
	}
	slices.Sort(texts)
	return texts
}
