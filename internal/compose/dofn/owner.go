package dofn

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// functionOwner is the guard.Owner of a function step, whose calls share only what copies the origin.
type functionOwner struct {
	fn    guard.Function
	entry OriginEntry
}

func (functionOwner) Retire() (func(context.Context), error) { return func(context.Context) {}, nil }

func (o functionOwner) Renew(context.Context) (guard.Processor, error) {
	return o.entry.wrap(o.fn).Process, nil
}

// hostOwner is the guard.Owner of a hosted step, whose calls share an instance and its frame.
type hostOwner struct {
	lane *lane
	// taken has the elements of the bundle in progress, if the owner is a hostBuffer.
	taken []takenElement
	// start is the setting of the bundle's StartBundle, and current that of the element which a renewal has interrupted.
	start, current hosted.Setting
}

// forGuard returns the owner in the form that its step needs.
func (o *hostOwner) forGuard() guard.Owner {
	if o.lane.blueprint.Finishes {
		return hostBuffer{o}
	}
	return o
}

// before is told of each bundle method, once the frame is ready for it.
func (o *hostOwner) before(method string) {
	o.taken = nil
	if method == hosted.StartBundleMethod {
		o.start = o.lane.frame.Clone()
	}
}

func (o *hostOwner) Retire() (func(context.Context), error) {
	l := o.lane
	retired, frame, name := l.instance, l.frame, l.config.Name
	err := frame.Revoke()
	l.instance, l.frame = nil, &hosted.Frame{}
	l.frame.Set(frame.Setting)
	return func(ctx context.Context) {
		// No bundle is left to fail, and the instance holds nothing that counts.
		if _, err := callLifecycle(ctx, retired, hosted.TeardownMethod); err != nil {
			log.Warnf(ctx, "weir: step %q: an instance that was replaced after a time-out failed in %q", name, err)
		}
	}, err
}

func (o *hostOwner) Renew(ctx context.Context) (guard.Processor, error) {
	l := o.lane
	o.current = l.frame.Clone()
	opened, err := l.open()
	if err != nil {
		return nil, err
	}
	if _, err := callLifecycle(ctx, l.instance, hosted.SetupMethod); err != nil {
		return nil, err
	}
	if slices.Contains(l.blueprint.BundleMethods, hosted.StartBundleMethod) {
		l.frame.Set(o.start)
		// The bundle has had the outputs of its start.
		if _, err := callLifecycle(ctx, l.instance, hosted.StartBundleMethod); err != nil {
			return nil, err
		}
	}
	l.frame.Set(o.current)
	return opened.Process, nil
}

// hostBuffer is the guard.Buffer of a hosted step that has a FinishBundle.
type hostBuffer struct{ *hostOwner }

type takenElement struct {
	in      beam.T
	setting hosted.Setting
}

func (b hostBuffer) Took(in beam.T) {
	b.taken = append(b.taken, takenElement{in, b.lane.frame.Clone()})
}

func (b hostBuffer) Taken() iter.Seq[beam.T] {
	return func(yield func(beam.T) bool) {
		for _, element := range b.taken {
			b.lane.frame.Set(element.setting)
			if !yield(element.in) {
				return
			}
		}
		b.lane.frame.Set(b.current)
	}
}
