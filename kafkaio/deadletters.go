package kafkaio

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

func init() { spec.DeadLetters = WriteOption{func(fn *writeFn) { fn.DeadLetters = true }} }

// WeirCheck refuses a topic for dead letters in which compaction would lose some.
func (fn *writeFn) WeirCheck(ctx context.Context, log *slog.Logger) error {
	if !fn.DeadLetters {
		return nil
	}
	client, err := fn.Cluster.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	_, settings, err := conn.DescribeSettings(ctx, client, fn.Topic)
	switch {
	case err != nil:
		return err
	case settings == nil:
		log.Warn("cannot tell whether the dead-letter topic is compacted, which would lose letters; allow DescribeConfigs on it", "topic", fn.Topic)
	case conn.CompactionLoses(settings):
		return fmt.Errorf("dlq.Write refuses topic %q, whose cleanup.policy=%s would lose letters: a letter has the key of its source record, or none, "+
			"and compaction keeps only the last letter of each key; set cleanup.policy=delete, or use another topic", fn.Topic, settings["cleanup.policy"])
	}
	return nil
}
