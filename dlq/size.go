package dlq

import (
	"context"
	"fmt"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

var checkSize = weir.StructFn[*sizeCheck]()

// CheckSize returns a step that fails for a record that is too large for a topic,
// and passes any other on. As a chain's last step it makes a dead letter of an
// output at which [kafkaio.Write] would stop the job.
func CheckSize(cluster kafkaio.Cluster, topic string) weir.Step[kafkaio.Record, kafkaio.Record] {
	return checkSize(&sizeCheck{sizeLimit{Cluster: cluster, Topic: topic}})
}

type sizeCheck struct{ Limit sizeLimit }

func (c *sizeCheck) Process(ctx context.Context, record kafkaio.Record, emit func(kafkaio.Record)) error {
	limit, err := c.Limit.get(ctx)
	if err != nil {
		return weir.Fatal(err)
	}
	if record.Size() > limit {
		return &tooLargeError{c.Limit.Topic, record.Size(), limit}
	}
	emit(record)
	return nil
}

// tooLargeError gives these failures a type to be chosen by.
type tooLargeError struct {
	topic       string
	size, limit int
}

func (e *tooLargeError) Error() string {
	return fmt.Sprintf("the record takes %d bytes, and topic %q allows %d (max.message.bytes)", e.size, e.topic, e.limit)
}

// sizeLimit asks the cluster at its first use, so that a worker with no failures does not.
type sizeLimit struct {
	Cluster kafkaio.Cluster
	Topic   string

	bytes int
}

func (l *sizeLimit) get(ctx context.Context) (_ int, err error) {
	if l.bytes == 0 {
		l.bytes, err = kafkaio.MaxRecordSize(ctx, l.Cluster, l.Topic)
	}
	return l.bytes, err
}
