package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// ResumeTopic is the topic through which an application with resumable steps gets the elements to resume.
func ResumeTopic(id string) string { return id + "-resume" }

const resumePartitions = 2

// resumeSettings leave room for an element and its origin, each of a source topic's usual limit, in base64.
var resumeSettings = map[string]string{
	"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1",
	"segment.bytes": shuffleSettings["segment.bytes"], "max.message.bytes": "4194304",
}

// EnsureResumeTopic is [EnsureTopics] for the resume topic.
func EnsureResumeTopic(ctx context.Context, client *kgo.Client, id string, replicationFactor int) (conn.Topic, error) {
	wanted := newTopic{ResumeTopic(id), resumePartitions, replicationFactor, resumeSettings, dispensables}
	t, err := wanted.ensure(ctx, client)
	if err != nil {
		return t, err
	}
	if t.Partitions != resumePartitions {
		return t, fmt.Errorf("internal topic %s has %d partitions, and must have %d; if it is not Weir's, use another application id", t.Name, t.Partitions, resumePartitions)
	}
	_, err = wanted.checkSettings(ctx, client)
	return t, err
}

// ErrNoCatalog says that an application has never run with a resumable step.
var ErrNoCatalog = errors.New("it has no resumable steps")

// ReadCatalog returns the entries of the program that has last read an application's resume topic.
func ReadCatalog(ctx context.Context, client *kgo.Client, id string) (resume.Catalog, error) {
	published, err := lastCatalog(ctx, client, id)
	if err != nil {
		return nil, err
	}
	return resume.ParseCatalog(published)
}

func lastCatalog(ctx context.Context, client *kgo.Client, id string) ([]byte, error) {
	t, err := findTopic(ctx, client, ResumeTopic(id))
	if err != nil {
		return nil, err
	}
	if t == nil || t.Partitions != resumePartitions {
		return nil, ErrNoCatalog
	}
	end := t.spans[spec.CatalogPartition].End
	last, err := t.reader.Record(ctx, spec.CatalogPartition, max(end-1, 0))
	if errors.Is(err, scan.ErrNoRecord) {
		return nil, ErrNoCatalog
	} else if err != nil {
		return nil, err
	}
	return last.Value, nil
}

// PublishCatalog appends a catalog to the resume topic, unless it is the last one there. The client must keep a record's partition.
func PublishCatalog(ctx context.Context, client *kgo.Client, id string, catalog resume.Catalog) error {
	record := &kgo.Record{Topic: ResumeTopic(id), Partition: spec.CatalogPartition, Value: catalog.Encode()}
	published, err := lastCatalog(ctx, client, id)
	if errors.Is(err, ErrNoCatalog) || err == nil && !bytes.Equal(published, record.Value) {
		err = client.ProduceSync(ctx, record).FirstErr()
	}
	if err != nil {
		return fmt.Errorf("listing the resumable steps in topic %s: %w", record.Topic, err)
	}
	return nil
}

// findResumeTopic returns nil unless the topic is there and is Weir's. An application with no resumable step may have no right to ask.
func (inv inventory) findResumeTopic(ctx context.Context) (*topic, error) {
	t, err := findVisibleTopic(ctx, inv.client, ResumeTopic(inv.group.name))
	if t == nil || err != nil || t.Partitions != resumePartitions {
		return nil, err
	}
	if _, err := ReadCatalog(ctx, inv.client, inv.group.name); err == nil {
		return t, nil
	}
	e, err := inv.compareSettings(ctx, t.Name, resumeSettings)
	if !e.proven {
		return nil, err
	}
	return t, nil
}

// HasEnded reports whether an application has finished or is being drained, and so may never read what is resumed now.
func HasEnded(ctx context.Context, client *kgo.Client, id string) (bool, error) {
	g, err := findGroup(ctx, kadm.NewClient(client), id)
	if err != nil {
		return false, err
	}
	for _, o := range g.ours {
		if report, err := reportOf(o); err != nil || report.Finished || report.Draining {
			return err == nil, err
		}
	}
	return false, nil
}
