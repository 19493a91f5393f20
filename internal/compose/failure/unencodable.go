package failure

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

// Unencodable returns the error of an element whose output cannot be carried on from its step.
func Unencodable(message string) error {
	return &OwnError{Type: encodingError, Message: message}
}

const encodingError = "weir.encodingError"

// IsUnencodable reports whether err is from Unencodable. It calls no method of a user's error.
func IsUnencodable(err error) bool {
	own, ok := err.(*OwnError) //nolint:errorlint // Weir does not wrap it.
	return ok && own.Type == encodingError
}

// textRoom is more than all the fields of a record take, apart from its encoded elements.
const textRoom = 4*nameLimit + messageLimit + stackLimit + 2*elementLimit + 1<<10

// Limit keeps the records that r makes within size bytes, unless that is 0.
func (r *Reporter) Limit(size int) { r.limit = size }

// shrink drops the encoded elements for which there is no room. The origin comes first, since a replay sends that.
func (r *Reporter) shrink(ctx context.Context, f *Record) {
	if r.limit == 0 {
		return
	}
	room := r.limit - textRoom
	if size := len(f.OriginElementBytes); size > room {
		log.Warnf(ctx, "weir: step %q: a failure has no encoded origin: its %d bytes are more than the runner can carry", r.step, size)
		f.OriginElementBytes, f.OriginElementCoder = nil, ""
	}
	if size := len(f.InputElementBytes); size > room-len(f.OriginElementBytes) {
		log.Warnf(ctx, "weir: step %q: a failure has no encoded input: its %d bytes are more than the runner can carry", r.step, size)
		f.InputElementBytes, f.InputElementCoder = nil, ""
	}
}
