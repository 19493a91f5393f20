package format

import (
	"errors"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// The reasons why [Letter.Ticket] refuses a letter.
var (
	ErrNoInput = errors.New("it has no stored input: its step is not weir.Resumable or cannot be, or the input was too large for the letter")
	ErrMasked  = errors.New("its input is masked, by a weir.InputFn or by an origin other than dlq.KafkaOrigin")
)

func (l Letter) hasTicket() bool { return l.EncodedInput.Coder == resume.TicketCoder }

// Ticket returns what the letter keeps for its element to be resumed.
func (l Letter) Ticket() (resume.Ticket, error) {
	switch {
	case l.Format == Weir && l.HasOrigin && l.Source == nil:
		return resume.Ticket{}, ErrMasked
	case !l.hasTicket():
		return resume.Ticket{}, ErrNoInput
	}
	ticket, err := resume.ParseTicket(l.EncodedInput.Bytes)
	if err == nil && ticket.Masked {
		err = ErrMasked
	}
	return ticket, err
}

// Resumed says how the element had been resumed when it failed. As for replays, malformed headers count as none.
func (l Letter) Resumed() resume.History {
	if l.Source == nil {
		ticket, _ := l.Ticket()
		return ticket.History
	}
	hs := headers(l.Source.Headers)
	if count, err := hs.number(resume.ResumesHeader, 31); err == nil && count > 0 {
		return resume.History{Resumes: int(count), Letter: hs.text(resumedFromHeader)}
	}
	return resume.History{}
}

// ResumedSource returns the origin of a resumed element. Two headers at its end have the history, in the place of an earlier one.
func (l Letter) ResumedSource(history resume.History) *spec.Record {
	r := *l.Source
	r.Headers = append(headers(r.Headers).without(resumePrefix), resumeHeaders(history)...)
	return &r
}

func resumeHeaders(history resume.History) (hs headers) {
	if history.Resumes > 0 {
		hs.addNumber(resume.ResumesHeader, int64(history.Resumes))
		hs.addText(resumedFromHeader, history.Letter)
	}
	return hs
}
