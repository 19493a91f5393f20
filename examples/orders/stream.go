package main

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

var (
	inputTopic   = flag.String("input_topic", "", "topic of order lines, one CSV line a record; turns the streaming mode on")
	outputTopic  = flag.String("output_topic", "", "topic for the valid orders, as JSON")
	dlqTopic     = flag.String("dlq_topic", "", "topic for the dead letters")
	revenueTopic = flag.String("revenue_topic", "", "topic for the revenue, one CSV line a day and country")
	stopAtEnd    = flag.Bool("stop_at_end", false, "read only the records that are in the input topic at the start")
)

var (
	byInvoiceDate = kafkaio.EventTime(invoiceDate)
	parseRecord   = weir.MapFn(parseValue)
	encode        = weir.AdaptFn[Order, kafkaio.Record](orderRecord)
)

func init() {
	register.Function3x0(orderLines)
	register.Function2x2(revenueRecord)
	register.Emitter1[kafkaio.Record]()
}

func stream(ctx context.Context) error {
	options := runner.FlagOptions()
	switch {
	case *inputTopic == "" || *outputTopic == "" || *dlqTopic == "" || *revenueTopic == "" || len(options.BootstrapServers) == 0:
		return errors.New("the streaming mode needs --input_topic, --output_topic, --dlq_topic, --revenue_topic and --weir_bootstrap_servers")
	case *input != "" || *output != "":
		return errors.New("the streaming mode takes neither --input nor --output")
	}
	cluster := kafkaio.Cluster{BootstrapServers: options.BootstrapServers, ClientConfig: options.ClientConfig}
	read := []kafkaio.ReadOption{byInvoiceDate, kafkaio.OutOfOrder(0)} // each partition is in time order
	if *stopAtEnd {
		read = append(read, kafkaio.StopAtEnd())
	}

	p, s := beam.NewPipelineWithRoot()
	records := beam.ParDo(s, orderLines, kafkaio.Read(s, cluster, *inputTopic, read...))
	in := weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin)
	orders := process(weir.Apply(in, "Parse", parseRecord), *allowGuests)
	encoded := weir.Apply(orders, "Encode", encode)
	res := weir.Apply(encoded, "CheckSize", dlq.CheckSize(cluster, *outputTopic)).Result()
	revenue := beam.ParDo(s, revenueRecord, dailyRevenue(s, orders.Result().Output))

	kafkaio.Write(s.Scope("WriteOrders"), cluster, *outputTopic, res.Output)
	kafkaio.Write(s.Scope("WriteRevenue"), cluster, *revenueTopic, revenue)
	dlq.Write(s, cluster, *dlqTopic, res.Failures)

	result, err := beam.Run(ctx, *runners.Runner, p)
	if err != nil {
		return err
	}
	t := readTotals(result)
	printCounts(t)
	fmt.Printf("Late for the revenue: %d orders\nDead letters: %d\n", t.late, t.failures())
	return nil
}

// orderLines drops blank lines and headers.
func orderLines(ctx context.Context, r kafkaio.Record, emit func(kafkaio.Record)) {
	if line := lineOf(r); strings.TrimSpace(line) != "" && !isHeader(line) {
		lineCount.Inc(ctx, 1)
		emit(r)
	}
}

func lineOf(r kafkaio.Record) string { return trimLine(strings.TrimSuffix(string(r.Value), "\n")) }

func parseValue(r kafkaio.Record) (Order, error) { return parseOrder(lineOf(r)) }

// invoiceDate is the event time. A line that does not parse has none, and moves no watermark.
func invoiceDate(r kafkaio.Record) (time.Time, bool) {
	o, err := parseValue(r)
	return o.InvoiceDate, err == nil
}

func orderRecord(ctx context.Context, o Order) (kafkaio.Record, error) {
	text, err := orderJSON(ctx, o)
	return kafkaio.Record{Key: []byte(o.InvoiceNo), Value: []byte(text)}, err
}

func revenueRecord(ctx context.Context, r Revenue) (kafkaio.Record, error) {
	rowCount.Inc(ctx, 1)
	revenueSum.Inc(ctx, int64(r.Amount))
	var line strings.Builder
	err := csv.NewWriter(&line).WriteAll([][]string{{r.Day, r.Country, r.Amount.String()}})
	return kafkaio.Record{Key: []byte(r.Country), Value: []byte(strings.TrimSuffix(line.String(), "\n"))}, err
}
