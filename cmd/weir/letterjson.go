package main

import (
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
)

// letterJSON is a public contract. It has the names of a Failure's JSON for the fields that they share.
type letterJSON struct {
	Letter     string        `json:"letter"`
	Format     format.Format `json:"format"`
	Step       string        `json:"pipeline_step"`
	Input      string        `json:"input_element"`
	Origin     *string       `json:"origin_element"`
	ErrorType  string        `json:"exception_type"`
	Message    string        `json:"exception_message"`
	StackTrace string        `json:"stack_trace"`
	Time       time.Time     `json:"timestamp,omitzero"`
	Replays    int           `json:"replays"`
	Source     *sourceJSON   `json:"source"`
}

type sourceJSON struct {
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Timestamp *int64       `json:"timestamp_ms"`
	Omitted   bool         `json:"omitted"`
	Key       []byte       `json:"key_base64"`
	Value     []byte       `json:"value_base64"`
	Headers   []headerJSON `json:"headers"`
}

type headerJSON struct {
	Key   string `json:"name"`
	Value []byte `json:"value_base64"`
}

func (l letter) json() letterJSON {
	j := letterJSON{
		Letter: letterID(l.at), Format: l.Format, Step: l.Step, Input: l.Input, Time: l.Time.UTC(),
		ErrorType: l.ErrorType, Message: l.Message, StackTrace: l.StackTrace, Replays: l.Replays,
	}
	if l.HasOrigin && !l.Omitted {
		j.Origin = &l.Origin
	}
	if l.Source != nil {
		j.Source = newSourceJSON(l.Source, l.Omitted)
	}
	return j
}

func newSourceJSON(r *spec.Record, omitted bool) *sourceJSON {
	j := &sourceJSON{r.Topic, r.Partition, r.Offset, nil, omitted, r.Key, r.Value, make([]headerJSON, len(r.Headers))}
	if r.Timestamp != spec.NoTimestamp {
		j.Timestamp = &r.Timestamp
	}
	for i, h := range r.Headers {
		j.Headers[i] = headerJSON(h)
	}
	return j
}
