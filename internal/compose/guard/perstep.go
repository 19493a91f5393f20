package guard

import "sync"

// perStep keeps a T for each step. That belongs to the process and not to a DoFn, because a
// runner may make a new DoFn for each bundle, and a streaming bundle may be a single element.
type perStep[T any] struct{ values sync.Map }

// of returns the step's value, which starts as the zero value. The id tells apart steps of one name.
func (p *perStep[T]) of(step string, id int64) *T {
	type key struct {
		step string
		id   int64
	}
	value, _ := p.values.LoadOrStore(key{step, id}, new(T))
	return value.(*T)
}
