// Package scan reads the committed records that a topic holds now, and ends.
//
// It sends its own fetch requests. A consumer shows records but not its position,
// so it cannot tell the end of a partition whose last offsets were aborted or
// compacted away from a slow broker.
package scan

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

const (
	// requestTimeout is how long a request is retried while its error may pass.
	requestTimeout = 30 * time.Second
	retryPause     = 100 * time.Millisecond
)

// Topic is a topic to read from. It is not safe for concurrent use.
type Topic struct {
	client  *kgo.Client
	name    string
	id      [16]byte
	leaders map[int32]int32
}

// Open finds the topic's leaders. It never creates the topic: if there is none,
// the error wraps kerr.UnknownTopicOrPartition.
func Open(ctx context.Context, client *kgo.Client, name string) (*Topic, error) {
	t := &Topic{client: client, name: name}
	if err := t.locate(ctx); err != nil {
		return nil, conn.TopicError("describing", name, err)
	}
	return t, nil
}

// Find is Open for a topic that should exist, and may have been created a moment ago.
func Find(ctx context.Context, client *kgo.Client, name string) (t *Topic, err error) {
	err = conn.AllowForNewTopic(ctx, func() (err error) {
		t, err = Open(ctx, client, name)
		return err
	})
	return t, err
}

// Await is Open for a topic that has just been created, which not every broker knows yet.
func Await(ctx context.Context, client *kgo.Client, name string) (*Topic, error) {
	t := &Topic{client: client, name: name}
	if err := t.retry(ctx, func() error { return t.locate(ctx) }); err != nil {
		return nil, conn.TopicError("describing", name, err)
	}
	return t, nil
}

// Identity returns the topic's name, its id and the number of its partitions.
func (t *Topic) Identity() conn.Topic {
	return conn.Topic{Name: t.name, ID: t.id, Partitions: len(t.leaders)}
}

var errRecreated = errors.New("it was deleted and created again while it was being read")

func (t *Topic) locate(ctx context.Context) error {
	found, err := conn.Metadata(ctx, t.client, t.name)
	if err != nil {
		return err
	}
	if t.leaders != nil && t.id != found.TopicID {
		return errRecreated
	}
	t.id, t.leaders = found.TopicID, conn.LeadersOf(found)
	return nil
}

// retry repeats a request, finding the leaders anew, until it succeeds or the broker refuses it for good.
func (t *Topic) retry(ctx context.Context, request func() error) error {
	for deadline := time.Now().Add(requestTimeout); ; {
		err := request()
		if err == nil || isFinal(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
		if err := t.locate(ctx); isFinal(err) {
			return err
		}
	}
}

func isFinal(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable || errors.Is(err, errRecreated) || errors.Is(err, errUndecodable)
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryPause):
		return nil
	}
}

// offsets asks for one end of every partition, with one of kadm's methods.
func (t *Topic) offsets(ctx context.Context, list func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	err := t.retry(ctx, func() error {
		listed, err := list(kadm.NewClient(t.client), ctx, t.name)
		if err == nil {
			err = listed.Error()
		}
		if err != nil {
			return err
		}
		for partition := range t.leaders {
			found, ok := listed.Lookup(t.name, partition)
			if !ok {
				return kerr.UnknownTopicOrPartition
			}
			offsets[partition] = found.Offset
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("finding the offsets of topic %s: %w", t.name, err)
	}
	return offsets, nil
}

// CleanupPolicy returns the parts of the topic's cleanup.policy: compact, delete or both.
func (t *Topic) CleanupPolicy(ctx context.Context) ([]string, error) {
	var settings map[string]string
	err := t.retry(ctx, func() (err error) {
		settings, err = conn.TopicSettings(ctx, t.client, t.name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the settings of topic %s: %w", t.name, err)
	}
	policy, ok := settings["cleanup.policy"]
	if !ok {
		return []string{"delete"}, nil
	}
	return strings.Fields(strings.ReplaceAll(policy, ",", " ")), nil
}
