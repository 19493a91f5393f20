package replay

// Reason is why a letter was not replayed. The values appear in the command's JSON.
type Reason string

// The reasons for a refusal.
const (
	NoSource     Reason = "no_source"
	SourceGone   Reason = "source_gone"
	AttemptLimit Reason = "attempt_limit"
	TooLarge     Reason = "too_large"
	KeyRequired  Reason = "key_required"
	BadTimestamp Reason = "bad_timestamp"
)

// Refusal is the error for one letter that cannot be replayed. The replay can go on with the next.
type Refusal struct {
	Reason Reason
	error
}
