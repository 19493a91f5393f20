package kafkaio

import "sync"

// tracker is Beam's restriction tracker for a progress. A claim is of everything
// up to a later progress, so records are claimed a fetch at a time.
type tracker struct {
	mu      sync.Mutex
	bounded bool
	left    progress
	claimed bool
	// split is set once what was left has gone back to the runner.
	split bool
}

func (t *tracker) TryClaim(position any) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.split {
		t.left, t.claimed = position.(progress).clone(), true
	}
	return !t.split
}

// TrySplit only checkpoints: two workers that shared a partition would lose its order.
func (t *tracker) TrySplit(fraction float64) (primary, residual any, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if fraction > 0 || t.left.finished() || t.bounded && !t.claimed {
		return t.left.clone(), nil, nil
	}
	residual = t.left
	t.left, t.split = progress{TopicID: t.left.TopicID, Watermark: t.left.Watermark}, true
	return t.left, residual, nil
}

func (t *tracker) current() progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.left.clone()
}

func (t *tracker) GetRestriction() any                    { return t.current() }
func (t *tracker) GetProgress() (done, remaining float64) { return 0, 1 + t.current().backlog() }
func (t *tracker) IsDone() bool                           { return t.current().finished() }
func (t *tracker) IsBounded() bool                        { return t.bounded }
func (t *tracker) GetError() error                        { return nil }
