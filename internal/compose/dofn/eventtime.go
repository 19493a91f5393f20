package dofn

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// checkEventTimes makes an error of an output that process has given a time which no window holds.
func checkEventTimes(process guard.Processor, frame *hosted.Frame) guard.Processor {
	return func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
		out, err := process(ctx, in, out)
		if err != nil {
			return out, err
		}
		for _, at := range frame.Times {
			if at != frame.Time && (at < mtime.MinTimestamp || at > mtime.EndOfGlobalWindowTime) {
				return out, failure.Unencodable(fmt.Sprintf(
					"an output has the event time of %d ms since 1970, and Beam's windows hold only those from %d to %d; check its unit",
					int64(at), int64(mtime.MinTimestamp), int64(mtime.EndOfGlobalWindowTime)))
			}
		}
		return out, nil
	}
}
