package main

import (
	"encoding/json"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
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
	EventTime  *time.Time    `json:"event_time,omitempty"`
	Replays    int           `json:"replays"`
	Resumes    int           `json:"resumes"`
	Standing   *replay.State `json:"standing"`
	Ended      *endedJSON    `json:"ended"`
	Source     *sourceJSON   `json:"source"`
}

type endedJSON struct {
	Action  replay.State `json:"action"`
	Time    time.Time    `json:"timestamp"`
	To      string       `json:"to,omitempty"`
	Changed bool         `json:"changed"`
	Forced  bool         `json:"forced,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Next    string       `json:"next_letter,omitempty"`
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

	// These come only with a Schema Registry.
	KeySchema   *schemaJSON     `json:"key_schema,omitempty"`
	KeyJSON     json.RawMessage `json:"key_json,omitempty"`
	ValueSchema *schemaJSON     `json:"value_schema,omitempty"`
	ValueJSON   json.RawMessage `json:"value_json,omitempty"`
}

type headerJSON struct {
	Key   string `json:"name"`
	Value []byte `json:"value_base64"`
}

func (l letter) json() letterJSON {
	j := letterJSON{
		Letter: letterID(l.At), Format: l.Format, Step: l.Step, Input: l.Input, Time: l.Time.UTC(),
		ErrorType: l.ErrorType, Message: l.Message, StackTrace: l.StackTrace, Replays: l.Replays, Resumes: l.Resumed().Resumes,
	}
	j.EventTime = l.eventTime()
	if s := l.standing; s.State != "" {
		j.Standing, j.Ended = &s.State, newEndedJSON(s)
	}
	if l.HasOrigin && !l.Omitted {
		j.Origin = &l.Origin
	}
	if l.Source != nil {
		j.Source = newSourceJSON(l.Source, l.Omitted)
		j.Source.KeySchema, j.Source.KeyJSON, j.Source.ValueSchema, j.Source.ValueJSON = l.key.schema, l.key.json, l.value.schema, l.value.json
	}
	return j
}

// eventTime is nil unless the letter can be resumed, and JSON can hold the year.
func (l letter) eventTime() *time.Time {
	ticket, _ := l.Ticket()
	if ticket.Time == nil || spec.Wraps(*ticket.Time) {
		return nil
	}
	return new(time.UnixMilli(*ticket.Time).UTC())
}

func newEndedJSON(s replay.Standing) *endedJSON {
	if s.State == replay.Pending {
		return nil
	}
	j := &endedJSON{Action: s.Action, Time: s.Time, To: s.To, Changed: s.Changed, Forced: s.Forced, Reason: s.Reason}
	if s.State == replay.FailedAgain {
		j.Next = letterID(s.Next)
	}
	return j
}

// place returns the source without what a person may correct.
func (j *sourceJSON) place() *sourceJSON {
	if j == nil {
		return nil
	}
	return &sourceJSON{Topic: j.Topic, Partition: j.Partition, Offset: j.Offset, Timestamp: j.Timestamp, Omitted: j.Omitted}
}

func newSourceJSON(r *spec.Record, omitted bool) *sourceJSON {
	j := &sourceJSON{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Omitted: omitted, Key: r.Key, Value: r.Value, Headers: make([]headerJSON, len(r.Headers))}
	if r.Timestamp != spec.NoTimestamp {
		j.Timestamp = &r.Timestamp
	}
	for i, h := range r.Headers {
		j.Headers[i] = headerJSON(h)
	}
	return j
}
