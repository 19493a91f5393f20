package framed

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/schemas/registry"
)

// refusedFor is short, so that a letter can be sent again as soon as its subject is mended.
const refusedFor = time.Second

// refusedTopics spares the registry a request for each element that names the same wrong topic.
type refusedTopics struct {
	byTopic registry.Cache[string, refusal]
	// repeats allows a few requests although there is an answer.
	repeats *rate.Limiter
}

type refusal struct {
	fault error
	until time.Time
}

func newRefusedTopics() refusedTopics {
	return refusedTopics{registry.Cache[string, refusal]{}, rate.NewLimiter(1, 5)}
}

func (r refusedTopics) put(topic string, fault error) {
	r.byTopic.Put(topic, refusal{fault, time.Now().Add(refusedFor)})
}

// get returns nil if the registry is to be asked.
func (r refusedTopics) get(topic string) error {
	if earlier := r.byTopic[topic]; time.Now().Before(earlier.until) && !r.repeats.Allow() {
		return earlier.fault
	}
	return nil
}
