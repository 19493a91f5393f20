package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var outputs = []string{"paid", "unpaid", "revenue", "dlq"}

// printSummary prints the records of the output topics, which have one partition each.
func printSummary(ctx context.Context, client *kgo.Client, out io.Writer) error {
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, outputs...)
	if err != nil {
		return err
	}
	client.AddConsumeTopics(outputs...)
	lines, read := map[string][]string{}, map[string]int64{}
	for slices.ContainsFunc(outputs, func(topic string) bool { return read[topic] < ends[topic][0].Offset }) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			read[r.Topic] = r.Offset + 1
			if !r.Attrs.IsControl() {
				lines[r.Topic] = append(lines[r.Topic], describe(r))
			}
		}
	}
	fmt.Fprintf(out, "Settled a sample of %d records.\n", len(sample))
	for _, topic := range outputs {
		fmt.Fprintf(out, "\n%s: %d\n", topic, len(lines[topic]))
		for _, line := range slices.Sorted(slices.Values(lines[topic])) {
			fmt.Fprintln(out, " ", line)
		}
	}
	return nil
}

// describe shows a record's value. That of a dead letter is its source record's, and its headers say what went wrong.
func describe(r *kgo.Record) string {
	headers := map[string][]byte{}
	for _, h := range r.Headers {
		headers[h.Key] = h.Value
	}
	if r.Topic != "dlq" {
		return string(r.Value)
	}
	return fmt.Sprintf("%s: %s\n    from %s", headers["__weir.errors.step"], headers["__streams.errors.message"], r.Value)
}
