package kafkaio

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/resume"
)

// The composer cannot name Record, and needs to know whether one has been sent again.
func init() {
	failure.IsResumedRecord = func(origin beam.X) bool { return hasHeader(origin, resume.ResumesHeader) }
	dofn.SentAgain = func(origin beam.X) bool {
		return hasHeader(origin, resume.ResumesHeader) || hasHeader(origin, resume.ReplaysHeader)
	}
}

func hasHeader(origin beam.X, key string) bool {
	r, _ := origin.(Record)
	return slices.ContainsFunc(r.Headers, func(h Header) bool { return h.Key == key })
}
