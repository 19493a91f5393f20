package wire_test

import (
	"testing"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/wire"
)

func TestARequestToDrainStaysOneWhenMarksAreReplaced(t *testing.T) {
	replaced, _, err := wire.ReplaceMarks(wire.DrainRequest(), 2, func(m watermark.Mark) watermark.Mark { return m })
	if err != nil || !wire.IsDrainRequest(replaced) {
		t.Errorf("got %x, %v", replaced, err)
	}
}
