package process

import (
	"context"

	"github.com/weirstream/weir/internal/app/admin"
)

// DrainRequest asks a process to drain its application. It gets one answer, for which
// it must have room: nil once the request is in Kafka, or why it may not be.
type DrainRequest chan<- error

// keepServingDrains passes requests on to all the application's slots, until ctx ends.
func keepServingDrains(ctx context.Context, requests <-chan DrainRequest, clients clients) {
	for {
		select {
		case <-ctx.Done():
			return
		case answer := <-requests:
			answer <- requestDrain(ctx, clients)
		}
	}
}

func requestDrain(ctx context.Context, clients clients) error {
	client, err := clients.open(admin.DrainOptions(clients.applicationID)...)
	if err != nil {
		return err
	}
	defer client.Close()
	drain, err := admin.PlanDrain(ctx, client, clients.applicationID)
	if err != nil {
		return err
	}
	return drain.Request(ctx)
}
