package process

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/status/monitor"
)

const (
	letterInterval = 5 * time.Second
	// lookedAtFor is for how long after a request for the status the letters are still counted.
	lookedAtFor   = time.Minute
	letterTimeout = 5 * time.Minute
)

// letterCount is that of one dead-letter topic.
type letterCount struct {
	topic  spec.Write
	client *kgo.Client // nil until the first count
	replay.Counter
}

// keepCountingLetters tells the monitor how many dead letters are pending, until ctx ends. That takes
// a reading of their topics, so it is done only while someone looks.
func keepCountingLetters(ctx context.Context, topics []spec.Write, m *monitor.Monitor) {
	if len(topics) == 0 {
		return
	}
	counts, uncounted := make([]letterCount, len(topics)), make([]monitor.Letters, len(topics))
	for i, t := range topics {
		counts[i].topic, uncounted[i] = t, monitor.Letters{Topic: t.Topic, Unknown: "they are being counted"}
	}
	for ; !closed(ctx.Done()); pause(ctx, time.Second) {
		m.Counted(uncounted)
		var pace rest
		for letters := uncounted; isLookedAt(m) && !closed(ctx.Done()); {
			started := time.Now()
			for i := range counts {
				if counted := counts[i].count(ctx); !closed(ctx.Done()) {
					letters = slices.Clone(letters)
					letters[i] = counted
					m.Counted(letters)
				}
			}
			pause(ctx, min(max(letterInterval, pace.after(time.Since(started))), lookedAtFor))
		}
		for i := range counts {
			counts[i].forget()
		}
	}
}

func isLookedAt(m *monitor.Monitor) bool {
	asked, _ := m.LastAsked()
	return time.Since(asked) < lookedAtFor
}

func (c *letterCount) count(ctx context.Context) monitor.Letters {
	ctx, cancel := context.WithTimeout(ctx, letterTimeout)
	defer cancel()
	letters := monitor.Letters{Topic: c.topic.Topic, At: time.Now().UnixMilli()}
	var err error
	if c.client == nil {
		c.client, err = conn.Connect(ctx, c.topic.Cluster)
	}
	if err == nil {
		err = c.Update(ctx, c.client, c.topic.Topic)
	}
	if err != nil {
		letters.Unknown = err.Error()
		return letters
	}
	if letters.Pending = new(c.Pending); !c.Oldest.IsZero() {
		letters.Oldest = c.Oldest.UnixMilli()
	}
	return letters
}

// forget frees the ledger and the connections.
func (c *letterCount) forget() {
	if c.client != nil {
		c.client.Close()
	}
	*c = letterCount{topic: c.topic}
}
