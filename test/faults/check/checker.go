package check

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Checker reads an application's outputs from their start, as a read_committed consumer.
type Checker struct {
	// Inputs is the number of lines that the results were worked out from.
	Inputs int

	app     string
	outputs *Reader
	want    results
	got     map[string]map[string][]string
	missing int
}

// New reads the whole input, which must have ended.
func New(ctx context.Context, brokers []string, app string, files []string) (*Checker, error) {
	var fromTopic, fromFiles []string
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			fromFiles = append(fromFiles, line)
		}
	}
	if err := Scan(ctx, brokers, app+"-events", func(r *kgo.Record) { fromTopic = append(fromTopic, string(r.Value)) }); err != nil {
		return nil, err
	}

	c := &Checker{Inputs: len(fromTopic) + len(fromFiles), app: app, want: expect(fromTopic, fromFiles), got: map[string]map[string][]string{}}
	var topics []string
	for _, name := range Outputs {
		topics = append(topics, app+"-"+name)
		c.got[name] = map[string][]string{}
		c.missing += len(c.want[name])
	}
	var err error
	c.outputs, err = NewReader(brokers, topics...)
	return c, err
}

func (c *Checker) take(r *kgo.Record) {
	output, key, value := strings.TrimPrefix(r.Topic, c.app+"-"), string(r.Key), string(r.Value)
	for _, h := range r.Headers {
		switch text := string(h.Value); {
		case h.Key == "__weir.errors.step":
			value = text + ": " + value
		case h.Key == "__streams.errors.exception" && strings.HasPrefix(text, "weir."):
			value += " (" + text + ")"
		}
	}
	if _, wanted := c.want[output][key]; wanted && len(c.got[output][key]) == 0 {
		c.missing--
	}
	c.got[output][key] = append(c.got[output][key], value)
}

// Await reads until no result is missing, or until none has come for as long as patience.
func (c *Checker) Await(ctx context.Context, patience time.Duration) error {
	for c.missing > 0 {
		quiet, cancel := context.WithTimeout(ctx, patience)
		err := c.outputs.Poll(quiet, c.take)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Finish reads what is left once every worker has ended, and gives the verdict.
func (c *Checker) Finish(ctx context.Context) (Report, error) {
	defer c.outputs.Close()
	if err := c.outputs.drain(ctx, c.take); err != nil {
		return nil, err
	}
	var report Report
	for _, name := range Outputs {
		report = append(report, compare(name, c.want[name], c.got[name]))
	}
	return report, nil
}
