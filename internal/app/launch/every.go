package launch

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// Every calls f at an interval. Once stop has returned, it does so no more.
//
// It is for what only informs people, and is not worth the run: if f panics, the calls go on, and the log names the first panic.
func Every(interval time.Duration, name string, log *slog.Logger, f func(now time.Time)) (stop func()) {
	ticker, stopping := time.NewTicker(interval), make(chan struct{})
	var first sync.Once
	call := func(now time.Time) {
		defer func() { _ = recover() }() // The log's handler may be what panics.
		defer func() {
			if cause := recover(); cause != nil {
				first.Do(func() {
					log.Error(name+" panicked; the pipeline goes on", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
				})
			}
		}()
		f(now)
	}
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case now := <-ticker.C:
				call(now)
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		ticking.Wait()
		ticker.Stop()
	}
}
