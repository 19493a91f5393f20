// Package weirtest runs pipelines inside a Go test.
//
// A [Driver] runs a whole pipeline, with its Kafka reads and writes, on topics in
// memory and a clock that the test moves:
//
//	d := weirtest.NewDriver(t, pipeline)
//	d.Put("orders", "o1", `{"amount":1530,"time":"2010-12-01T08:26:00Z"}`)
//	d.AdvanceWatermark(time.Date(2010, 12, 1, 9, 0, 0, 0, time.UTC))
//	revenue, failures := d.Read("revenue"), d.DeadLetters("dlq")
//
// [Run] runs one chain of the composer on a slice:
//
//	totals, failures := weirtest.Run(t, []string{"1", "x"},
//		func(_ beam.Scope, in weir.Composer[string]) weir.Composer[int] {
//			return weir.Apply(in, "Parse", parse)
//		})
package weirtest
