package failure

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/resume"
)

// HistoryOrigin stands for the origin of a resumed element in a chain that tracks none. It is an encoded
// resume.History, which goes into the ticket of the element's next failure, and is never shown as an origin.
var HistoryOrigin = Formatters.Declare("OriginFn", NewFormatter(func(history string) string { return history }))

// KeepsRecords reports whether the formatter is that of the origin which is a whole Kafka record.
func (f Formatter) KeepsRecords() bool {
	return f.encoder != nil && f.encoder.name == resume.RecordCoder
}

// IsResumedRecord reports whether an origin is a Kafka record that has been resumed. Package kafkaio sets it.
var IsResumedRecord = func(beam.X) bool { return false }

// IsResumed reports whether an origin of the reporter's step is that of a resumed element.
func (r *Reporter) IsResumed(origin beam.X) bool { return r.hasHistory || IsResumedRecord(origin) }

// ticketing is the part of a [Reporter] whose step is resumable.
type ticketing struct {
	entry   *resume.Entry
	encoder *encoder
}

// Resumable gives each failure a ticket for an entry whose input has the type in. An entry that no runner has described gets none.
func (r *Reporter) Resumable(entry *resume.Entry, in reflect.Type) {
	if entry != nil && (entry.Input != "" || entry.Masked) {
		r.tickets = ticketing{entry, beamEncoder(in)}
	}
}

// encodeInput returns the input for a failure: as a ticket if the step is resumable.
func (r *Reporter) encodeInput(ctx context.Context, origin beam.X, in beam.T) (data []byte, coder string) {
	entry := r.tickets.entry
	if entry == nil || entry.Masked && r.input.encoder != nil { // The mask is that of a join's other side.
		return r.encode(ctx, "input", r.input.encoder, in)
	}
	ticket := resume.Ticket{Entry: entry.Name, Shape: entry.Shape, Masked: entry.Masked}
	if history, ok := origin.(string); ok && r.hasHistory {
		ticket.History, _ = resume.ParseHistory(history) // Only a Resumer makes these.
	}
	if !entry.Masked && (!entry.First || r.input.encoder != nil) {
		if ticket.Value, ticket.Coder = r.encode(ctx, "input", r.tickets.encoder, in); ticket.Coder == "" {
			return nil, ""
		}
	}
	return ticket.Encode(), resume.TicketCoder
}

// AmendTicket changes the record's ticket, if it has one.
func (f *Record) AmendTicket(amend func(*resume.Ticket)) {
	if f.InputElementCoder != resume.TicketCoder {
		return
	}
	if ticket, err := resume.ParseTicket(f.InputElementBytes); err == nil {
		amend(&ticket)
		f.InputElementBytes = ticket.Encode()
	}
}
