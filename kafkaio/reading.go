package kafkaio

import (
	"bytes"
	"slices"
)

// reading is a progress that knows its cursors' topics. It is the restriction of a read of many.
type reading struct {
	Progress progress
	// Topics has that of each cursor.
	Topics []cursorTopic
	// Open is set if topics may yet appear, and LookedAt is when they were last sought, in milliseconds.
	Open     bool
	LookedAt int64
}

type cursorTopic struct {
	Name string
	ID   []byte
	// Missing is set while the brokers show no such topic. The cursor stays, in case they do again.
	Missing bool
}

// readingOf is for the progress of a read of one topic.
func readingOf(p progress, topic string) reading {
	id := p.TopicID[:min(topicIDBytes, len(p.TopicID))]
	return reading{Progress: p, Topics: slices.Repeat([]cursorTopic{{Name: topic, ID: id}}, len(p.Cursors))}
}

func (t cursorTopic) is(id [16]byte) bool { return bytes.Equal(t.ID, id[:]) }

func (r *reading) add(topic string, id [16]byte, cursors ...cursor) {
	for _, c := range cursors {
		c.Watermark = r.Progress.Watermark
		r.Progress.Cursors, r.Topics = append(r.Progress.Cursors, c), append(r.Topics, cursorTopic{Name: topic, ID: id[:]})
	}
}

func (r reading) clone() reading {
	r.Progress, r.Topics = r.Progress.clone(), slices.Clone(r.Topics)
	return r
}

func (r reading) finished() bool { return !r.Open && r.Progress.finished() }

// split gives each partition a reading of its own.
func (r reading) split() []reading {
	parts := make([]reading, len(r.Topics))
	for i, c := range r.Progress.Cursors {
		parts[i] = reading{Progress: progress{TopicID: r.Progress.TopicID, Cursors: []cursor{c}, Watermark: r.Progress.Watermark}, Topics: []cursorTopic{r.Topics[i]}}
	}
	return parts
}
