package payments

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
)

// Outputs are the names of the example's output topics, after its prefix.
var Outputs = []string{"paid", "unpaid", "revenue", "dlq"}

// Input is the committed records of the example's input topics, those of each partition in their order.
type Input struct{ Customers, Orders, Payments []*kgo.Record }

// ReadInput reads the input topics, which nothing may write any more.
func ReadInput(ctx context.Context, brokers []string, prefix string) (in Input, err error) {
	for name, records := range map[string]*[]*kgo.Record{"customers": &in.Customers, "orders": &in.Orders, "payments": &in.Payments} {
		if err := check.Scan(ctx, brokers, prefix+name, func(r *kgo.Record) { *records = append(*records, r) }); err != nil {
			return in, err
		}
	}
	return in, nil
}

// identify gives an output record the key and the value under which the model has it.
func identify(output string, r *kgo.Record) (key, value string) {
	switch output {
	case "revenue":
		var revenue struct{ Minute time.Time }
		_ = json.Unmarshal(r.Value, &revenue) // The model has no result for the zero time.
		return revenueKey(string(r.Key), revenue.Minute), string(r.Value)
	case "dlq":
		source := map[string]string{}
		for _, h := range r.Headers {
			source[h.Key] = string(h.Value)
		}
		return letterKey(source["__streams.errors.topic"], source["__streams.errors.partition"], source["__streams.errors.offset"]), check.Diagnose(r, content(r))
	}
	return saleKey(string(r.Key), string(r.Value)), ""
}

// saleKey has the whole record, since an id may be used again after a day.
func saleKey(id, value string) string { return id + " " + value }

func revenueKey(country string, minute time.Time) string {
	return minute.Format(time.RFC3339) + " " + country
}

func letterKey(topic, partition, offset string) string { return topic + "/" + partition + "@" + offset }

// content is what a dead letter must have of its source record.
func content(r *kgo.Record) string { return fmt.Sprintf("%s=%s", r.Key, r.Value) }
