package replay

import (
	"errors"

	"github.com/weirstream/weir/internal/letters/order"
)

// Reason is why a letter was not sent. The values appear in the command's JSON.
type Reason string

// The reasons for a refusal.
const (
	NoSource     Reason = "no_source"
	SourceGone   Reason = "source_gone"
	AttemptLimit Reason = "attempt_limit"
	TooLarge     Reason = "too_large"
	KeyRequired  Reason = "key_required"
	BadTimestamp Reason = "bad_timestamp"
	AlreadyEnded Reason = "already_ended"
	SiblingEnded Reason = "sibling_ended"
	BadFix       Reason = "bad_fix"

	NoInput        Reason = "no_input"
	MaskedInput    Reason = "masked_input"
	StepGone       Reason = "step_gone"
	InputChanged   Reason = "input_changed"
	MayVanish      Reason = "may_vanish"
	NoApplication  Reason = "no_application"
	PartnerLeftOut Reason = "partner_left_out"
)

// Refusal is the error for one letter that cannot be sent. That stays pending.
type Refusal struct {
	Reason Reason
	error
}

// refusalOf takes an error of package order. One that is not about the letter stops the run.
func refusalOf(err error) error {
	switch {
	case errors.Is(err, order.ErrStepGone):
		return Refusal{StepGone, err}
	case errors.Is(err, order.ErrMayVanish):
		return Refusal{MayVanish, err}
	case errors.Is(err, order.ErrBadFix):
		return Refusal{BadFix, err}
	case errors.Is(err, order.ErrInputChanged):
		return Refusal{InputChanged, err}
	}
	return err
}
