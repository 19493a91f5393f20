package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// stallLimit is far beyond any recovery, even on a busy machine. What takes longer has hung.
const stallLimit = 2 * time.Minute

var errTimedOut = errors.New("timed out")

func await(ctx context.Context, what string, limit time.Duration, happened func() bool) error {
	for started := time.Now(); !happened(); {
		waited := time.Since(started)
		if waited > limit {
			return fmt.Errorf("%w after %v of waiting for %s", errTimedOut, limit, what)
		}
		if err := sleep(ctx, min(5*time.Millisecond+waited/4, 60*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// errMissed marks a fault that cannot be shown to have happened as intended. It does not count, and is tried again.
var errMissed = errors.New("missed")

func missed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMissed, fmt.Sprintf(format, args...))
}

// awaitEvidence waits for the evidence of a fault.
func awaitEvidence(ctx context.Context, what string, happened func() bool) error {
	err := await(ctx, what, 2*transactionTimeout, happened)
	if errors.Is(err, errTimedOut) {
		return missed("%v", err)
	}
	return err
}
