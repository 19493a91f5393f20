package main

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

const sessionGap = 8 * time.Second

// build has a branch for each thing that a pipeline can leave in Kafka. Weir's own types and
// DoFns appear wherever they can, since stored names and coders are derived from their Go names.
func build(s beam.Scope, cluster kafkaio.Cluster) {
	write := func(s beam.Scope, lines beam.PCollection) {
		records := weir.Apply(weir.Of[string](s, lines), "Encode", encode)
		checked := weir.Apply(records, "CheckSize", dlq.CheckSize(cluster, *outputTopic))
		kafkaio.Write(s, cluster, *outputTopic, checked.Result().Output)
	}

	// Only the test's ticks move the watermark, however long it pauses.
	records := kafkaio.Read(s, cluster, *inputTopic, bySecond, kafkaio.IdleTimeout(24*time.Hour))
	minutes := beam.WindowInto(s.Scope("Minutes"), window.NewFixedWindows(time.Minute), records)
	in := weir.Of[kafkaio.Record](s, minutes).WithOrigin(dlq.KafkaOrigin).With(weir.EncodeElements())
	parsed := weir.Apply(in, "Parse", parse)
	payments := parsed.Result().Output
	amounts := weir.Apply(parsed, "Amount", amount).Result().Output
	userAmounts := weir.ResultKV(weir.Apply(parsed, "AmountByUser", amountByUser)).Output
	userPayments := weir.ResultKV(weir.Apply(parsed, "PaymentByUser", paymentByUser)).Output

	// Payments cross a shuffle with their origins, and wait in state until their minute's amounts are complete.
	rates := beam.ParDo(s.Scope("Rates"), listRates, beam.Impulse(s.Scope("Rates")))
	priced := weir.Apply(parsed.Reshuffle("Spread"), "Price", price(&pricer{
		Rates:   weir.SideMap[string, int]{From: rates},
		Amounts: weir.SideIter[int]{From: amounts},
	})).Result()
	write(s.Scope("Prices"), priced.Output)
	dlq.Write(s, cluster, *dlqTopic, priced.Failures)
	failures := beam.ParDo(s, failureByStep, priced.Failures)

	branch := func(name string, lines func(beam.Scope) beam.PCollection) {
		scope := s.Scope(name)
		write(scope, lines(scope))
	}
	global := func(s beam.Scope, elements beam.PCollection) beam.PCollection {
		return beam.WindowInto(s, window.NewGlobalWindows(), elements)
	}
	branch("Ranks", func(s beam.Scope) beam.PCollection {
		return weir.Apply(weir.Of[payment](s, payments), "Rank", rank.WithSideInputs(amounts)).Result().Output
	})
	branch("Sums", func(s beam.Scope) beam.PCollection {
		sums := weir.OfKV[string, int](s, stats.SumPerKey(s, userAmounts))
		return weir.Apply(sums, "Describe", describeSum).Result().Output
	})
	branch("Records", func(s beam.Scope) beam.PCollection {
		groups := beam.GroupByKey(s, beam.ParDo(s, sourceByUser, payments))
		return weir.Apply(weir.OfGroups[string, kafkaio.Record](s, groups), "Describe", describeRecords).Result().Output
	})
	branch("Sessions", func(s beam.Scope) beam.PCollection {
		entries := weir.ResultKV(weir.Apply(weir.Of[payment](s, payments), "EntryByUser", entryByUser)).Output
		groups := beam.GroupByKey(s, beam.WindowInto(s, window.NewSessions(sessionGap), entries))
		return weir.Apply(weir.OfGroups[userName, entry](s, groups), "Describe", describeSession).Result().Output
	})
	branch("FailureGroups", func(s beam.Scope) beam.PCollection {
		groups := weir.OfGroups[string, weir.Failure](s, beam.GroupByKey(s, failures))
		return weir.Apply(groups, "Describe", describeFailures).Result().Output
	})
	branch("Accounts", func(s beam.Scope) beam.PCollection {
		return beam.ParDo(s, newAccountFn(), global(s, userPayments))
	})
	branch("Alarms", func(s beam.Scope) beam.PCollection {
		return beam.ParDo(s, newAlarmFn(), global(s, userPayments))
	})
	branch("HeldFailures", func(s beam.Scope) beam.PCollection {
		return beam.ParDo(s, newHoldFn(), global(s, failures))
	})
	branch("Letters", func(s beam.Scope) beam.PCollection {
		letters := weir.Of[weir.Failure](s, dlq.Read(s, cluster, *dlqTopic))
		return weir.Apply(letters, "Describe", describeLetter).Result().Output
	})
}
