package process

import (
	"context"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/status/monitor"
)

const (
	surveyInterval = 2 * time.Second
	surveyTimeout  = 15 * time.Second
	// surveyRest is how many times as long as a survey took the next one waits, so that a large application spends little on them.
	surveyRest = 10
)

// keepSurveying tells the monitor the application's owners and lag until ctx ends. They come from
// Kafka rather than from the slots, because a slot that is stuck or dead does not know its lag.
func keepSurveying(ctx context.Context, client *kgo.Client, applicationID string, m *monitor.Monitor, disk *state.Disk, log *slog.Logger) {
	for rest := surveyInterval / 4; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		started := time.Now()
		bounded, cancel := context.WithTimeout(ctx, surveyTimeout)
		status, err := admin.Describe(bounded, client, applicationID)
		cancel()
		rest = surveyInterval
		switch {
		case err == nil:
			rest = min(max(rest, surveyRest*time.Since(started)), surveyTimeout)
			m.Surveyed(surveyOf(status), disk.Size())
		case ctx.Err() == nil:
			log.Debug("cannot find the application's lag", "cause", err)
			m.Surveyed(nil, disk.Size())
		}
	}
}

func surveyOf(status admin.Status) *monitor.Survey {
	survey := &monitor.Survey{}
	for _, slot := range status.Slots {
		surveyed := monitor.SurveyedSlot{Report: slot.Report}
		if slot.Owner != nil {
			surveyed.Owner = slot.Owner.String()
		}
		if slot.Inbox != nil {
			surveyed.InboxLag = slot.Inbox.Records
		}
		survey.Slots = append(survey.Slots, surveyed)
	}
	for _, source := range status.Sources {
		survey.Sources = append(survey.Sources, monitor.Source{Topic: source.Topic, Partition: source.Partition, Slot: source.Slot, Lag: source.Records})
	}
	return survey
}
