package gosdk

import (
	"bytes"
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/kv"
)

// pair is an element. It has no value unless it is one of Beam's KVs.
type pair struct{ key, value typex.T }

// reshaper takes the place of a unit of Beam's or Weir's that only puts an element in another
// form. It is a preparer, so what cannot be encoded behind it is a failure of the step before it.
type reshaper struct {
	exec.Node
	next    exec.Node
	behind  preparers
	reshape func(pair) (pair, error)

	ready []pair
	taken int
	out   exec.FullValue
}

// reshapeOf returns what a unit does to an element, or nil if it may do more than reshape it.
func reshapeOf(n exec.Node) func(pair) (pair, error) {
	switch unit := n.(type) {
	case *exec.Inject:
		return func(e pair) (pair, error) {
			var value bytes.Buffer
			err := unit.ValueEncoder.Encode(&exec.FullValue{Elm: e.value}, &value)
			return pair{e.key, injected(unit, value.Bytes())}, err
		}
	case *exec.ParDo:
		switch unit.Fn.Name() {
		case kv.SplitFunction:
			return func(e pair) (out pair, _ error) {
				out.key, out.value = kv.Split(e.key)
				return out, nil
			}
		case addFixedKeyFunction:
			return func(e pair) (pair, error) { return pair{0, e.key}, nil }
		case dropKeyFunction:
			return func(e pair) (pair, error) { return pair{key: e.value}, nil }
		}
	}
	return nil
}

// newReshaper returns nil unless n only reshapes elements, and they are encoded behind it.
func newReshaper(n exec.Node) *reshaper {
	reshape := reshapeOf(n)
	if reshape == nil {
		return nil
	}
	next := *consumersOf(n)[0]
	behind := preparersAt(next)
	if len(behind) == 0 {
		return nil
	}
	return &reshaper{Node: n, next: next, behind: behind, reshape: reshape}
}

func (r *reshaper) prepare(key, value typex.T, keep bool) (int, error) {
	e, err := r.reshape(pair{key, value})
	if err != nil {
		return 0, err
	}
	if keep {
		r.ready = append(r.ready, e)
	}
	return r.behind.prepare(e.key, e.value, keep)
}

func (r *reshaper) forget() {
	r.clear()
	r.behind.forget()
}

func (r *reshaper) clear() {
	clear(r.ready)
	r.ready, r.taken = r.ready[:0], 0
}

func (r *reshaper) ProcessElement(ctx context.Context, in *exec.FullValue, _ ...exec.ReStream) (err error) {
	var e pair
	if len(r.ready) > 0 {
		e = r.ready[r.taken]
		r.taken++
		if r.taken == len(r.ready) {
			r.clear()
		}
	} else if e, err = r.reshape(pair{in.Elm, in.Elm2}); err != nil {
		return err
	}
	r.out.Elm, r.out.Elm2, r.out.Timestamp, r.out.Windows, r.out.Pane = e.key, e.value, in.Timestamp, in.Windows, in.Pane
	return r.next.ProcessElement(ctx, &r.out)
}

func (r *reshaper) FinishBundle(ctx context.Context) error {
	r.out = exec.FullValue{} // It may be large.
	return r.Node.FinishBundle(ctx)
}
