package check

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ExpectOfEvents reads the whole input of the suite's own pipeline, which must have ended.
func ExpectOfEvents(ctx context.Context, brokers []string, app string, files []string) (Expectation, error) {
	var fromTopic, fromFiles []string
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			return Expectation{}, err
		}
		fromFiles = slices.AppendSeq(fromFiles, strings.Lines(string(text)))
	}
	if err := Scan(ctx, brokers, app+"-events", func(r *kgo.Record) { fromTopic = append(fromTopic, string(r.Value)) }); err != nil {
		return Expectation{}, err
	}

	e := Expectation{
		Inputs: len(fromTopic) + len(fromFiles), Prefix: app + "-", Outputs: Outputs, Want: map[string]map[string]Want{},
		Identify: func(_ string, r *kgo.Record) (string, string) { return string(r.Key), Diagnose(r, string(r.Value)) },
	}
	for output, values := range expect(fromTopic, fromFiles) {
		e.Want[output] = onceEach(values)
	}
	return e, nil
}

func onceEach(values map[string]string) map[string]Want {
	want := map[string]Want{}
	for key, value := range values {
		want[key] = Want{value, 1}
	}
	return want
}
