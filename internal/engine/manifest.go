package engine

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/wire"
)

var manifestKey = []byte{byte(wire.SpaceManifest)}

// checkManifest refuses a plan that would misread the slot's state.
func (s *Slot) checkManifest() error {
	manifest := s.Plan.Manifest(s.Slots)
	stored := s.State.Get(manifestKey)
	if stored == nil {
		s.State.Put(manifestKey, manifest.Encode())
		return s.State.Err()
	}
	old, err := wire.ParseManifest(stored)
	if err != nil {
		return err
	}
	if conflicts := manifest.Conflicts(old); len(conflicts) > 0 {
		return fmt.Errorf("this pipeline cannot continue from the application's state: %s; undo the change, use a new application id, or start from the beginning with `weir app reset`",
			strings.Join(conflicts, "; "))
	}
	if current := manifest.Encode(); !bytes.Equal(current, stored) {
		s.State.Put(manifestKey, current)
	}
	return nil
}
