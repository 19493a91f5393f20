package resume

import "encoding/json"

// The names of encodings in a failure.
const (
	// TicketCoder is that of an input whose bytes are a [Ticket].
	TicketCoder = "weir:resume"
	// RecordCoder is that of an origin which is a Kafka record.
	RecordCoder = "weir:kafka-record"
)

// A record that has one of these headers has been sent again.
const (
	ReplaysHeader = "__weir.replay.count"
	ResumesHeader = "__weir.resume.count"
)

// Ticket is all that it takes to resume an element, but for its origin.
type Ticket struct {
	// Entry is the name of the entry, and Shape what that took when the element failed.
	Entry string `json:"entry"`
	Shape
	// Masked is set if the input was withheld.
	Masked bool `json:"masked,omitempty"`

	// Application and Time, the event time in milliseconds, are filled in when the letter is written. A step sets
	// the time itself if its failure has another.
	Application string `json:"application,omitempty"`
	Time        *int64 `json:"event_time_ms,omitempty"`
	// Key is a digest of the element's key in a join. Elements that share it are resumed together.
	Key string `json:"key,omitempty"`

	// Value is the input in the encoding that Coder names. Both are left out if the input is the origin.
	Coder        string `json:"coder,omitempty"`
	Value        []byte `json:"input,omitempty"`
	PartnerValue []byte `json:"partner,omitempty"`
	// Fix is a correction of the input that has yet to be applied, as text or JSON. A letter has one only if a deploy has overtaken its order.
	Fix *[]byte `json:"fix,omitempty"`
	// History is set if the element has no origin to carry that.
	History
}

// History says how an element has come to be resumed.
type History struct {
	Resumes int `json:"resumes,omitempty"`
	// Letter is the ledger's key of the letter that it was last resumed from.
	Letter string `json:"letter,omitempty"`
}

// Encode returns the history as the origin of an element that has no other.
func (h History) Encode() string { return string(mustEncode(h)) }

// ParseHistory reads what [History.Encode] has returned.
func ParseHistory(text string) (h History, err error) {
	err = json.Unmarshal([]byte(text), &h)
	return h, err
}

type ticketJSON struct {
	Version int `json:"weir"`
	Ticket
}

// Encode returns the ticket as a failure has it.
func (t Ticket) Encode() []byte { return mustEncode(ticketJSON{version, t}) }

// ParseTicket reads what [Ticket.Encode] has returned.
func ParseTicket(data []byte) (Ticket, error) {
	var t ticketJSON
	err := json.Unmarshal(data, &t)
	return t.Ticket, check("its stored input", t.Version, err)
}
