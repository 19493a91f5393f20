package kafkaio

import "sync"

// tracker is Beam's restriction tracker for a progress. A claim is of everything
// up to a later progress, so records are claimed a fetch at a time.
type tracker struct {
	mu sync.Mutex
	// many is set if the restriction is the whole reading.
	bounded, many bool
	left          reading
	claimed       bool
	// split is set once what was left has gone back to the runner.
	split bool
}

func (t *tracker) restriction(r reading) any {
	if t.many {
		return r.clone()
	}
	return r.Progress.clone()
}

func (t *tracker) TryClaim(position any) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.split {
		t.left, t.claimed = position.(reading).clone(), true
	}
	return !t.split
}

// TrySplit only checkpoints: two workers that shared a partition would lose its order.
func (t *tracker) TrySplit(fraction float64) (primary, residual any, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if fraction > 0 || t.left.finished() || t.bounded && !t.claimed {
		return t.restriction(t.left), nil, nil
	}
	residual = t.restriction(t.left)
	t.left, t.split = reading{Progress: progress{TopicID: t.left.Progress.TopicID, Watermark: t.left.Progress.Watermark}}, true
	return t.restriction(t.left), residual, nil
}

func (t *tracker) current() reading {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.left.clone()
}

func (t *tracker) GetRestriction() any { return t.restriction(t.current()) }
func (t *tracker) GetProgress() (done, remaining float64) {
	return 0, 1 + t.current().Progress.backlog()
}
func (t *tracker) IsDone() bool    { return t.current().finished() }
func (t *tracker) IsBounded() bool { return t.bounded }
func (t *tracker) GetError() error { return nil }
