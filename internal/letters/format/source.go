package format

import "github.com/weirstream/weir/internal/kafka/spec"

// WithSource completes an Omitted letter with the record that was fetched from its coordinates.
func (l Letter) WithSource(r *spec.Record) Letter {
	l.Source, l.Omitted, l.Origin = r, false, string(r.Value)
	l.Replays, l.First = l.history()
	return l
}
