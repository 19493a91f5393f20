package launch

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/kafka/conn"
)

const discardPatience = 15 * time.Second

// discard deletes the topics and the group of a temporary application. The job's result does not depend on that.
func discard(ctx context.Context, cfg *process.Config) {
	ctx, cancel := context.WithTimeout(ctx, discardPatience)
	defer cancel()
	if err := deleteParts(ctx, cfg); err != nil {
		cfg.Log.Warn("a temporary application may be left on the broker; `weir app reset` removes it", "application", cfg.ApplicationID, "cause", err)
	}
}

func deleteParts(ctx context.Context, cfg *process.Config) error {
	client, err := conn.Connect(ctx, cfg.Cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	kafka, id := kadm.NewClient(client), cfg.ApplicationID
	topics, err := kafka.DeleteTopics(ctx, admin.ShuffleTopic(id), admin.StateTopic(id))
	for _, t := range topics {
		if !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, t.Err)
		}
	}
	if _, groupErr := kafka.DeleteGroup(ctx, id); !errors.Is(groupErr, kerr.GroupIDNotFound) {
		err = errors.Join(err, groupErr)
	}
	return err
}
