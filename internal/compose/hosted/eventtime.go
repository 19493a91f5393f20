package hosted

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"

	"github.com/weirstream/weir/internal/compose/failure"
)

// checkTimes makes an error of an output that the call has given a time which no window holds.
func (f *Frame) checkTimes() error {
	for _, at := range f.Times {
		if at != f.Time && (at < mtime.MinTimestamp || at > mtime.EndOfGlobalWindowTime) {
			return failure.Unencodable(fmt.Sprintf(
				"an output has the event time of %d ms since 1970, and Beam's windows hold only those from %d to %d; check its unit",
				int64(at), int64(mtime.MinTimestamp), int64(mtime.EndOfGlobalWindowTime)))
		}
	}
	return nil
}
