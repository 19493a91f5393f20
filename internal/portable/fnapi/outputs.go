package fnapi

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
)

// outputs cuts what a bundle writes into elements and timers.
type outputs struct {
	// unfinished counts the sinks and timer families that have not ended.
	unfinished int
	// partial has the start of an element whose rest is still to come.
	partial map[stream][]byte
	parsed  element.Windowed
	emitted bool
}

type stream struct {
	name   string
	timers bool
}

func (r *run) deliver(o output) (err error) {
	from, data := stream{o.name, o.timers}, o.data
	sink, known := r.processor.sinks[o.name]
	if o.timers {
		known = slices.Contains(r.processor.families, o.name)
	}
	if !known {
		return fmt.Errorf("the SDK harness wrote to %q, which the stage does not have", o.name)
	}
	if start := r.outputs.partial[from]; start != nil {
		data = append(start, data...)
		delete(r.outputs.partial, from)
	}
	if o.timers {
		data = r.keepTimers(o.name, data)
	} else if data, err = r.emit(sink, data); err != nil {
		return err
	}
	switch {
	case len(data) > 0 && (o.last || len(data) > largestMessage):
		return fmt.Errorf("the SDK harness's output: %w", element.ErrMalformed)
	case len(data) > 0:
		if r.outputs.partial == nil {
			r.outputs.partial = map[stream][]byte{}
		}
		r.outputs.partial[from] = data
	case o.last:
		r.outputs.unfinished--
	}
	return nil
}

// emit passes on the whole elements that data starts with, and returns the rest.
func (r *run) emit(sink int, data []byte) ([]byte, error) {
	encoding := r.stage.Outputs[sink]
	for len(data) > 0 {
		elem, rest, err := encoding.Windows.Cut(data, encoding.Coder, &r.outputs.parsed)
		if err != nil {
			break
		}
		if err := r.bundle.Output(sink, elem); err != nil {
			return nil, err
		}
		data, r.outputs.emitted = rest, true
		if err := r.splitIfEnough(); err != nil {
			return nil, err
		}
	}
	return data, nil //nolint:nilerr // What does not parse is an element whose rest is still to come.
}

func (r *run) keepTimers(family string, data []byte) []byte {
	for len(data) > 0 {
		_, rest, err := r.stage.Input.Windows.CutTimer(r.stage.Keyed.TimerKey, data)
		if err != nil {
			break
		}
		r.result.Timers = append(r.result.Timers, bundle.Timer{Family: family, Data: data[:len(data)-len(rest)]})
		data = rest
	}
	return data
}
