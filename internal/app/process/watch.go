package process

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/app/admin"
)

const (
	surveyInterval = 2 * time.Second
	surveyTimeout  = 15 * time.Second
	// surveyRest is how many times as long as a survey took the next one waits, so that a large application spends little on them.
	surveyRest = 10
)

// keepSurveying tells the monitor the application's owners and lag until ctx ends. They come from
// Kafka rather than from the slots, because a slot that is stuck or dead does not know its lag.
func (p *process) keepSurveying(ctx context.Context) {
	for rest := surveyInterval / 4; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		started := time.Now()
		bounded, cancel := context.WithTimeout(ctx, surveyTimeout)
		status, err := admin.Describe(bounded, p.admin, p.ApplicationID)
		cancel()
		switch rest = surveyInterval; {
		case err == nil:
			rest = min(max(rest, surveyRest*time.Since(started)), surveyTimeout)
			p.Monitor.Surveyed(&status, p.Disk.Size())
		case ctx.Err() == nil:
			p.Log.Debug("cannot find the application's lag", "cause", err)
			p.Monitor.Surveyed(nil, p.Disk.Size())
		}
	}
}
