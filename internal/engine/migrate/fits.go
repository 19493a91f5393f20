package migrate

import (
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// ErrNeeded reports a slot whose state a pipeline would misread, unless it is migrated first.
var ErrNeeded = errors.New("the state was stored by a pipeline that differs from this one, and has not been migrated")

// FitsStored reports whether the target can go on from a slot's state as it is, given its manifest and its backlogs, if it has any.
func (t *Target) FitsStored(manifest, backlogs []byte) (stored wire.Manifest, fits bool, err error) {
	var queues wire.Backlogs
	if stored, err = wire.ParseManifest(manifest); err == nil && backlogs != nil {
		queues, err = wire.ParseBacklogs(backlogs)
	}
	return stored, err == nil && t.fits(stored, queues), err
}

// Needs is the opposite of FitsStored, for a store. A slot that has never committed needs nothing.
func (t *Target) Needs(store Store) (bool, error) {
	e, err := openEntries(store)
	if err != nil {
		return false, err
	}
	manifest, manifestErr := e.get(wire.ManifestKey())
	backlogs, err := e.get(wire.BacklogsKey())
	if err = errors.Join(manifestErr, err); err != nil || manifest == nil {
		return false, err
	}
	_, fits, err := t.FitsStored(manifest, backlogs)
	return !fits, err
}

// fits lets steps and cells be added.
func (t *Target) fits(stored wire.Manifest, backlogs wire.Backlogs) bool {
	if stored.Slots != t.Manifest.Slots {
		return false
	}
	for name, was := range stored.Steps {
		now, kept := t.Manifest.Steps[name]
		if !kept || was.Kind != now.Kind || was.Windowing != now.Windowing || was.HasOtherBags(now) {
			return false
		}
		for _, cell := range append(slices.Collect(maps.Keys(was.Cells)), wire.CoderCell) {
			plainWas, exactWas := was.Described(cell)
			plainNow, exactNow := now.Described(cell)
			if plainWas != plainNow || stored.Exact && t.Manifest.Exact && exactWas != exactNow {
				return false
			}
		}
	}
	for _, b := range backlogs.Stages {
		r := t.readerOf(b.Step, b.Stream, b.Sole)
		if r == nil || r.op.Inputs[0].Signature() != b.Encoding || len(b.Aside) > 0 && !r.pauses {
			return false
		}
	}
	if len(stored.Steps) == len(t.Manifest.Steps) {
		return true
	}
	a := newAssessor(t, Orders{})
	a.assess(stored) // A new step may have taken another's name.
	return len(a.refusals.order) == 0
}
