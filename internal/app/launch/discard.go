package launch

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

const discardTimeout = 15 * time.Second

// discard deletes the topics and the group of a temporary application. The job's result does not depend on that.
func discard(ctx context.Context, cluster spec.Cluster, id string, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(ctx, discardTimeout)
	defer cancel()
	if err := deleteParts(ctx, cluster, id); err != nil {
		log.Warn("a temporary application may be left on the broker; `weir app reset` removes it", "application", id, "cause", err)
	}
}

func deleteParts(ctx context.Context, cluster spec.Cluster, id string) error {
	client, err := conn.Connect(ctx, cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	kafka := kadm.NewClient(client)
	topics, err := kafka.DeleteTopics(ctx, admin.ShuffleTopic(id), admin.StateTopic(id))
	for _, t := range topics {
		if !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, t.Err)
		}
	}
	if _, found := admin.ReadCatalog(ctx, client, id); found == nil {
		_, deleteErr := kafka.DeleteTopic(ctx, admin.ResumeTopic(id))
		err = errors.Join(err, deleteErr)
	}
	if _, groupErr := kafka.DeleteGroup(ctx, id); !errors.Is(groupErr, kerr.GroupIDNotFound) {
		err = errors.Join(err, groupErr)
	}
	return err
}
