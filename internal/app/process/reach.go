package process

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/status/monitor"
)

const (
	reachInterval = time.Second
	// reachTimeout is how long a broker has to answer, and outageAfter how long none may have before that is an outage.
	reachTimeout, outageAfter = 2 * time.Second, 3 * time.Second
	outageReminder            = time.Minute
)

// reach finds out whether any broker answers. The process's other clients retry in silence for
// minutes, and with nothing to commit no error ever comes of that. So it has a client of its own, which does not.
type reach struct {
	client *kgo.Client
	// last is the broker that has last answered, or nil.
	last *kgo.Broker
}

// keepReaching tells the monitor and the log of every outage, until ctx ends.
func keepReaching(ctx context.Context, clients clients, m *monitor.Monitor, log *slog.Logger) {
	client, err := clients.open()
	if err != nil {
		return // The process's first client was made with the same settings.
	}
	defer client.Close()
	r := reach{client: client}
	// since is zero while the last request was answered, and logged until that has become an outage.
	var since, logged time.Time
	for {
		if pause(ctx, reachInterval); closed(ctx.Done()) {
			return
		}
		asked := time.Now()
		err := r.ask(ctx)
		switch {
		case closed(ctx.Done()):
		case err == nil && !logged.IsZero():
			m.Reconnected(time.Now())
			log.Info("Kafka can be reached again", "after", time.Since(since).Round(time.Second))
			since, logged = time.Time{}, time.Time{}
		case err == nil:
			since = time.Time{}
		case since.IsZero(): // One failure may be that of a single broker, or of a pause of this process.
			since = asked
		case time.Since(since) >= outageAfter:
			m.CutOff(since, err)
			if time.Since(logged) >= outageReminder {
				log.Error("Kafka cannot be reached; nothing is read or committed until it can", "brokers", clients.cluster.String(), "since", since.UTC().Truncate(time.Second), "cause", err)
				logged = time.Now()
			}
		}
	}
}

// ask tries the broker that has last answered or, after that has failed, all at once.
func (r *reach) ask(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	brokers, known := []*kgo.Broker{r.last}, r.last != nil
	if !known {
		brokers = append(r.client.DiscoveredBrokers(), r.client.SeedBrokers()...)
	}
	type answer struct {
		from *kgo.Broker
		err  error
	}
	answers := make(chan answer, len(brokers))
	for _, b := range brokers {
		go func() {
			_, err := b.Request(ctx, noTopics())
			answers <- answer{b, err}
		}()
	}
	r.last = nil
	for range brokers {
		var a answer
		select {
		case a = <-answers:
		case <-ctx.Done(): // A connection that is being set up does not heed it.
			a.err = ctx.Err()
		}
		if a.err == nil {
			r.last = a.from
			if !known {
				_, _ = r.client.Request(ctx, noTopics()) // The client learns of the other brokers, if it can.
			}
			return nil
		}
		if ctx.Err() != nil {
			a.err = fmt.Errorf("no broker has answered within %v", reachTimeout)
		}
		err = cmp.Or(err, a.err)
	}
	return err
}

func noTopics() *kmsg.MetadataRequest {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{}
	return req
}
