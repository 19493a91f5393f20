package launch

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/application"
	"github.com/weirstream/weir/internal/cluster"
	"github.com/weirstream/weir/internal/kafkaconn"
)

const discardPatience = 15 * time.Second

// discard deletes the topics and the group of a temporary application. The job's result does not depend on that.
func discard(ctx context.Context, cfg *cluster.Config) {
	ctx, cancel := context.WithTimeout(ctx, discardPatience)
	defer cancel()
	if err := deleteParts(ctx, cfg); err != nil {
		cfg.Log.Warn("a temporary application may be left on the broker; `weir app reset` removes it", "application", cfg.ApplicationID, "cause", err)
	}
}

func deleteParts(ctx context.Context, cfg *cluster.Config) error {
	client, err := kafkaconn.Connect(ctx, cfg.Cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	admin, id := kadm.NewClient(client), cfg.ApplicationID
	topics, err := admin.DeleteTopics(ctx, application.ShuffleTopic(id), application.StateTopic(id))
	for _, t := range topics {
		if !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, t.Err)
		}
	}
	if _, groupErr := admin.DeleteGroup(ctx, id); !errors.Is(groupErr, kerr.GroupIDNotFound) {
		err = errors.Join(err, groupErr)
	}
	return err
}
