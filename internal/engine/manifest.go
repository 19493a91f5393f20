package engine

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/wire"
)

// checkManifest refuses a plan that would misread the slot's state.
func (s *Slot) checkManifest() error {
	manifest := s.cfg.Plan.Manifest(s.cfg.Slots)
	value := s.State.Get(wire.ManifestKey())
	if value == nil {
		s.State.Put(wire.ManifestKey(), manifest.Encode())
		return s.State.Err()
	}
	old, err := wire.ParseManifest(value)
	if err != nil {
		return err
	}
	if conflicts := manifest.Conflicts(old); len(conflicts) > 0 {
		return fmt.Errorf("this pipeline cannot continue from the application's state: %s; undo the change, use a new application id, or start from the beginning with `weir app reset`",
			strings.Join(conflicts, "; "))
	}
	if current := manifest.Encode(); !bytes.Equal(current, value) {
		s.State.Put(wire.ManifestKey(), current)
	}
	return nil
}
