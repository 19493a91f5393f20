package gosdk

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
)

// splitter stops a splittable DoFn at its next claim, and keeps the rest of its work.
//
// It does so from inside the DoFn's emit call, where the DoFn has surely claimed
// something. Only one that emits nothing for long is split from outside.
type splitter struct {
	ctx     context.Context
	abandon context.CancelCauseFunc
	plan    *exec.Plan
	step    string
	// These are the bundle's Enough and TimeLimit.
	enough func() bool
	limit  time.Duration

	started, deadline time.Time
	timer             *time.Timer // nil if there is no time limit

	failed atomic.Bool // err is set, and will not change.

	mu        sync.Mutex
	split     bool
	over      bool
	err       error
	residuals []bundle.Residual
}

const (
	// splitGrace is how long past its time limit a DoFn may stay silent. It doubles with every early split.
	splitGrace         = 500 * time.Millisecond
	mostGraceDoublings = 12
)

// postpone keeps the DoFn from being split while awaited says so. It must come before startClock.
func (s *splitter) postpone(awaited func() bool) {
	enough, limit, started := s.enough, s.limit, time.Now()
	s.limit = 0
	s.enough = func() bool { return !awaited() && (enough() || limit != 0 && time.Since(started) > limit) }
}

// startClock enforces the time limit, if there is one, until stopClock.
func (s *splitter) startClock(earlySplits int) {
	if s.limit != 0 {
		s.started = time.Now()
		s.timer = time.AfterFunc(s.limit+splitGrace<<min(earlySplits, mostGraceDoublings), s.splitNow)
	}
}

// stopClock reports an early split: one that handed back all of the bundle's input.
func (s *splitter) stopClock(input []byte) (early bool) {
	if s.timer == nil {
		return false
	}
	s.timer.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
	return s.split && len(s.residuals) == 1 && bytes.Equal(s.residuals[0].Element, input)
}

// splitIfDue must be called inside the DoFn's emit call.
func (s *splitter) splitIfDue() {
	if s.timer != nil && s.deadline.IsZero() {
		// A DoFn that is slow to resume, such as one that rereads a file, gets as long again to work.
		limit := max(s.limit, time.Since(s.started))
		s.deadline = time.Now().Add(limit)
		s.timer.Reset(limit + s.limit)
	}
	if s.enough != nil && (s.enough() || s.timer != nil && time.Now().After(s.deadline)) {
		s.splitNow()
	}
	if s.failed.Load() {
		// Nothing else would stop an endless restriction. It is how the SDK's emitters, too, report an error to a DoFn.
		panic(s.err)
	}
}

func (s *splitter) splitNow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.split || s.over {
		return
	}
	// Outputs also come from FinishBundle, when nothing is left to split and the SDK would wait for an element.
	if snapshot, _ := s.plan.Progress(); !snapshot.Source.ConsumingReceivedData || snapshot.Source.Count > 0 {
		return
	}
	s.split = true
	// A split calls the user's tracker, estimator and coders, perhaps on the timer's goroutine, where a panic would end the process.
	returned := false
	defer func() {
		if !returned {
			s.fail(describeUnwinding(recover()))
		}
	}()
	result, err := s.plan.Split(s.ctx, exec.SplitPoints{BufSize: 1})
	returned = true
	if err != nil {
		s.fail(err.Error())
	}
	s.keepResiduals(result, 0)
}

func (s *splitter) fail(cause string) {
	s.err = &bundle.Error{Step: s.step, Message: "splitting a restriction: " + cause}
	s.failed.Store(true)
	s.abandon(s.err)
}

func (s *splitter) keepResiduals(result exec.SplitResult, delay time.Duration) {
	mark := window.MinTime
	for _, estimate := range result.OW { // The Go SDK gives every output the same one.
		mark = window.Time(estimate.GetSeconds()*1000 + int64(estimate.GetNanos())/1e6).Add(0)
	}
	for _, elem := range result.RS {
		s.residuals = append(s.residuals, bundle.Residual{Element: elem, Delay: delay, Watermark: mark})
	}
}
