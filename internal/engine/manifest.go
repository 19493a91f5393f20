package engine

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/wire"
)

// checkManifest refuses a plan that would misread the slot's state.
func (s *Slot) checkManifest() error {
	value := s.State.Get(wire.ManifestKey())
	if value == nil {
		s.saveManifest()
		return s.State.Err()
	}
	old, err := wire.ParseManifest(value)
	if err != nil {
		return err
	}
	if conflicts := s.cfg.Plan.Manifest(s.cfg.Slots).Conflicts(old); len(conflicts) > 0 {
		return fmt.Errorf("this pipeline cannot continue from the application's state: %s; undo the change, use a new application id, or start from the beginning with `weir app reset`",
			strings.Join(conflicts, "; "))
	}
	s.markNewLookups(old)
	s.saveManifest()
	return nil
}

// saveManifest stores the manifest if it has changed. Its version keeps an earlier release from a slot that it would misread.
func (s *Slot) saveManifest() {
	manifest := s.cfg.Plan.Manifest(s.cfg.Slots)
	if s.backlogs != nil {
		manifest.Version = wire.BacklogVersion
	}
	if s.draining {
		manifest.Version = wire.DrainVersion
	}
	if value := manifest.Encode(); !bytes.Equal(value, s.State.Get(wire.ManifestKey())) {
		s.State.Put(wire.ManifestKey(), value)
	}
}
