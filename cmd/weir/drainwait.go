package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/model/window"
)

// The pause between two looks at a drain doubles from the first to the longest.
const (
	firstDrainPause   = 100 * time.Millisecond
	longestDrainPause = 2 * time.Second
	// looksBeforeAsking is how often in a row only some slots may drain, since they hear of it a moment apart.
	looksBeforeAsking = 5
)

// awaitDrain says how far the drain is whenever that has changed, and returns the status at its end.
func (t *target) awaitDrain(ctx context.Context, drain *admin.Drain) (admin.Status, error) {
	said, unevenLooks := "", 0
	for pause := firstDrainPause; ; pause = min(2*pause, longestDrainPause) {
		s, err := drain.Progress(ctx)
		switch {
		case ctx.Err() != nil:
			return s, exitError{exitInterrupted, errors.New("interrupted, but the drain goes on; run the command again to wait for its end")}
		case err != nil:
			return s, fmt.Errorf("the drain is requested, but its progress is unknown; run the command again to wait for its end: %w", err)
		case s.State == admin.Finished:
			return s, nil
		case len(s.Slots) == 0 || s.State == admin.NeverStarted:
			return s, fmt.Errorf("application %s was removed before its drain had ended", t.id)
		}
		if unevenLooks++; !s.DrainsUnevenly() {
			unevenLooks = 0
		} else if unevenLooks%looksBeforeAsking == 0 {
			if err := drain.Request(ctx); err != nil && ctx.Err() == nil {
				t.notef("the drain goes on, but the slots that have yet to hear of it could not be asked again; if that lasts, run the command again: %v", err)
			}
		}
		if progress := drainProgress(s); progress != said {
			t.notef("%s", progress)
			said = progress
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func drainProgress(s admin.Status) string {
	var begun, finished int
	var unread int64
	outage := false
	for _, slot := range s.Slots {
		if slot.Report.Draining {
			begun++
		}
		if slot.Report.Finished {
			finished++
		}
		if slot.Inbox != nil {
			unread += slot.Inbox.Records
		}
		outage = outage || slot.Report.Outage
	}
	text := fmt.Sprintf("draining: %d of %s finished", finished, plural(int64(len(s.Slots)), "slot"))
	step, isHeld := holdingStep(s)
	switch {
	case s.State == admin.Stopped:
		return text + "; no process is running, so waiting for one to start"
	case outage:
		return text + "; waiting for a step that is paused for an outage"
	case begun < len(s.Slots):
		return fmt.Sprintf("%s; %d yet to stop reading", text, len(s.Slots)-begun)
	case unread > 0:
		return text + "; " + plural(unread, "record") + " in the inboxes"
	case isHeld:
		return fmt.Sprintf("%s; waiting for step %q", text, step)
	}
	return text
}

// holdingStep finds a step that has had all its input in some slot, and has not finished there.
func holdingStep(s admin.Status) (name string, found bool) {
	for _, slot := range s.Slots {
		for _, step := range slot.Report.Steps {
			if step.In == window.MaxTime && step.Out < window.MaxTime {
				return step.Name, true
			}
		}
	}
	return "", false
}
