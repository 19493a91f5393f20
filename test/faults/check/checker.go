package check

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Want is the value that the records of a key must have, and their number.
type Want struct {
	Value string
	Times int
}

// Expectation is what a pipeline must have made of its input.
type Expectation struct {
	// Inputs is the number of records that the results were worked out from.
	Inputs int
	// Outputs are the topics' names after Prefix, in the order of the report.
	Prefix  string
	Outputs []string
	// Want has the records by output and key, and Identify gives the key and the value of one that was read.
	Want     map[string]map[string]Want
	Identify func(output string, r *kgo.Record) (key, value string)
}

// Checker reads an application's outputs from their start, as a read_committed consumer.
type Checker struct {
	Expectation

	reader  *Reader
	got     map[string]map[string][]string
	missing int
}

// New returns a checker that the caller must finish.
func New(brokers []string, e Expectation) (c *Checker, err error) {
	c = &Checker{Expectation: e, got: map[string]map[string][]string{}}
	var topics []string
	for _, name := range e.Outputs {
		topics = append(topics, e.Prefix+name)
		c.got[name] = map[string][]string{}
		for _, want := range e.Want[name] {
			c.missing += want.Times
		}
	}
	c.reader, err = NewReader(brokers, topics...)
	return c, err
}

func (c *Checker) take(r *kgo.Record) {
	output := strings.TrimPrefix(r.Topic, c.Prefix)
	key, value := c.Identify(output, r)
	if len(c.got[output][key]) < c.Want[output][key].Times {
		c.missing--
	}
	c.got[output][key] = append(c.got[output][key], value)
}

// Diagnose puts a dead letter's step before a text, and the type of its error after it if that is one of Weir's own.
// It returns the text as it is for any other record.
func Diagnose(r *kgo.Record, text string) string {
	for _, h := range r.Headers {
		switch value := string(h.Value); {
		case h.Key == "__weir.errors.step":
			text = value + ": " + text
		case h.Key == "__streams.errors.exception" && strings.HasPrefix(value, "weir."):
			text += " (" + value + ")"
		}
	}
	return text
}

// Await reads until no result is missing, or until none has come for as long as patience.
func (c *Checker) Await(ctx context.Context, patience time.Duration) error {
	for c.missing > 0 {
		quiet, cancel := context.WithTimeout(ctx, patience)
		err := c.reader.Poll(quiet, c.take)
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
	defer c.reader.Close()
	if err := c.reader.drain(ctx, c.take); err != nil {
		return nil, err
	}
	var report Report
	for _, name := range c.Outputs {
		report = append(report, compare(name, c.Want[name], c.got[name]))
	}
	return report, nil
}
