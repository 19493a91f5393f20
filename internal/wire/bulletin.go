package wire

import "encoding/json"

// bulletinVersion is apart from Version, since no pipeline depends on what a bulletin says.
const bulletinVersion = 1

// Bulletin is a record of the status topic: what one copy tells the others' status pages. It has one kind of news.
// Times are in milliseconds since the Unix epoch, and durations in milliseconds.
type Bulletin struct {
	Version int `json:"weir"`
	// State is the id of the state topic, which tells the application from an earlier one of its name.
	State string `json:"state"`
	// From is random for each run of a copy.
	From string `json:"from"`

	Copy     *CopyNews    `json:"copy,omitzero"`
	Slot     *SlotNews    `json:"slot,omitzero"`
	Failures *FailureNews `json:"failures,omitzero"`
}

// Encode returns the bulletin as JSON.
func (b Bulletin) Encode() []byte {
	b.Version = bulletinVersion
	encoded, _ := json.Marshal(b) // It has only strings and finite numbers.
	return encoded
}

// ParseBulletin reports false for a record that this release cannot read.
func ParseBulletin(value []byte) (b Bulletin, ok bool) {
	err := json.Unmarshal(value, &b)
	return b, err == nil && b.Version == bulletinVersion && b.From != ""
}

// CopyNews is what a copy is doing now. It is sent again and again, so that silence says something too.
type CopyNews struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
	// Error is why its run has failed.
	Error string `json:"error,omitzero"`
	// Next is how long it will be until the next.
	Next int64 `json:"next"`

	Owned     []OwnedSlot    `json:"owned,omitzero"`
	Followed  []FollowedSlot `json:"followed,omitzero"`
	Calls     []LongCall     `json:"calls,omitzero"`
	Migration *Migration     `json:"migration,omitzero"`

	// Rate is the records that entered the pipeline in its last second. Rates has the steps that are busy, by name.
	Rate  float64             `json:"rate,omitzero"`
	Rates map[string]StepRate `json:"rates,omitzero"`
	// Aborts counts the times that its slots went back to their last commit, and LastAbort is the last cause.
	Aborts    int64  `json:"aborts,omitzero"`
	LastAbort string `json:"last_abort,omitzero"`
}

// OwnedSlot is a slot that a copy has. One that is restoring has read Restored of ToRestore changelog offsets.
type OwnedSlot struct {
	Slot      int   `json:"slot"`
	Restoring bool  `json:"restoring,omitzero"`
	Restored  int64 `json:"restored,omitzero"`
	ToRestore int64 `json:"to_restore,omitzero"`
}

// FollowedSlot is a slot whose changelog a copy follows.
type FollowedSlot struct {
	Slot int `json:"slot"`
	// Successor is set if the copy gets the slot once it has caught up. Otherwise it is a standby.
	Successor bool `json:"successor"`
	CaughtUp  bool `json:"caught_up"`
	// Unread counts the changelog's offsets that it has still to read.
	Unread int64 `json:"unread"`
}

// LongCall is a slot that has not come back from its work.
type LongCall struct {
	Slot int `json:"slot"`
	// Step is empty if the slot is in none. Fused is set if it is only known to be the first of the stage in which the slot is.
	Step  string `json:"step,omitzero"`
	Fused bool   `json:"fused,omitzero"`
	// Element is a phrase such as "the record at topic orders, partition 0, offset 7", or empty.
	Element string `json:"element,omitzero"`
	For     int64  `json:"for"`
	// Overdue is set once that is past the limit at which the copy's health check fails.
	Overdue bool `json:"overdue,omitzero"`
}

// Migration is how far a copy has come with one. Stage is "reading" or "rewriting", and Done is from 0 to 1 for each.
type Migration struct {
	Stage string  `json:"stage"`
	Done  float64 `json:"done"`
	// Entries counts those that it has rewritten.
	Entries int64 `json:"entries"`
}

// StepRate is a step's elements and failures in a second.
type StepRate struct {
	Records  float64 `json:"records,omitzero"`
	Failures float64 `json:"failures,omitzero"`
}

// SlotNews is a slot as of its last commit.
type SlotNews struct {
	Slot int `json:"slot"`
	// Slots is how many the application has.
	Slots int `json:"slots"`
	// Offset is the end of the slot's changelog, which orders the news of its owners.
	Offset     int64 `json:"offset"`
	LastCommit int64 `json:"last_commit,omitzero"`
	Paused     bool  `json:"paused,omitzero"`
	// Steps has those with any count, by name.
	Steps     map[string]StepTotals `json:"steps"`
	Operators []Progress            `json:"operators"`
}

// StepTotals counts from the start of the application. Retries and Timeouts include those that are not committed.
type StepTotals struct {
	Records   int64 `json:"records,omitzero"`
	Failures  int64 `json:"failures,omitzero"`
	LateDrops int64 `json:"late_drops,omitzero"`
	TroubleCounts
	// Parked counts the elements that now wait for a later attempt.
	Parked int64 `json:"parked,omitzero"`
	// LastSetback is the last retry or time-out that the slot's owner has seen.
	LastSetback *Setback `json:"last_setback,omitzero"`
}

// Setback is the error of a call that was retried or timed out.
type Setback struct {
	At      int64  `json:"at"`
	Message string `json:"message"`
}

// FailureNews is the last few failures of one step in one copy, newest first.
type FailureNews struct {
	Step   string    `json:"step"`
	Recent []Failure `json:"recent"`
}

// Failure is a committed failure of a composer's step, as the user's formatters left it. Long texts are cut.
type Failure struct {
	At int64 `json:"at"`
	// Origin is nil if none was tracked.
	Origin *string `json:"origin"`
	// Record takes the place of Input if that is a Kafka record with no formatter.
	Input   string       `json:"input"`
	Record  *ShownRecord `json:"record,omitzero"`
	Type    string       `json:"type"`
	Message string       `json:"message"`
	Stack   string       `json:"stack"`
}

// ShownRecord is a Kafka record for people.
type ShownRecord struct {
	// Topic is empty if it was not read from Kafka.
	Topic     string      `json:"topic"`
	Partition int32       `json:"partition"`
	Offset    int64       `json:"offset"`
	Key       ShownPart   `json:"key"`
	Value     ShownPart   `json:"value"`
	Headers   []ShownPart `json:"headers,omitzero"`
}

// ShownPart is a key, a value or a header, which alone has a name. Its text is nil for Kafka's null, and in hexadecimal if Binary is set.
type ShownPart struct {
	Name   string  `json:"name,omitzero"`
	Text   *string `json:"text"`
	Binary bool    `json:"binary,omitzero"`
}
