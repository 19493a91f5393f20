package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// StepTrouble is what has gone wrong at one step in one slot, other than its failures.
type StepTrouble struct {
	Name string `json:"name"`
	// Outage is set while the step is paused for one. SetAside counts the elements that it will try again.
	Outage   bool  `json:"outage,omitzero"`
	SetAside int64 `json:"set_aside,omitzero"`
	TroubleCounts
}

// TroubleCounts count from the start of the application.
type TroubleCounts struct {
	Retries     int64 `json:"retries,omitzero"`
	Timeouts    int64 `json:"timeouts,omitzero"`
	Pauses      int64 `json:"pauses,omitzero"`
	Convictions int64 `json:"convictions,omitzero"`
	Skipped     int64 `json:"skipped,omitzero"`
}

// Add adds those of another slot.
func (c *TroubleCounts) Add(other TroubleCounts) {
	c.Retries += other.Retries
	c.Timeouts += other.Timeouts
	c.Pauses += other.Pauses
	c.Convictions += other.Convictions
	c.Skipped += other.Skipped
}

// MostPressing orders troubles: steps that are paused, then those that wait to try again, then those that have lost elements.
func MostPressing(a, b StepTrouble) int {
	if a.Outage != b.Outage {
		if a.Outage {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.SetAside, a.SetAside), cmp.Compare(b.Convictions+b.Skipped, a.Convictions+a.Skipped), cmp.Compare(a.Name, b.Name))
}

// appendTroubles leaves b no longer than limit. Only the first may take it past half of that, so that watermarks keep their room.
func (r Report) appendTroubles(b []byte, limit int) []byte {
	if r.Troubles == nil {
		return b
	}
	const longestEnding = len(`],"omitted_troubles":9223372036854775807`)
	b = append(b, `,"troubles":[`...)
	listed := 0
	for separator, room := "", limit-longestEnding; listed < len(r.Troubles); separator, room = ",", min(room, limit/2) {
		trouble := r.Troubles[listed]
		trouble.Name = shorten(trouble.Name)
		text, _ := json.Marshal(trouble) // Strings and numbers always encode.
		if len(b)+len(separator)+len(text) > room {
			break
		}
		b, listed = append(append(b, separator...), text...), listed+1
	}
	b = append(b, ']')
	if omitted := r.OmittedTroubles + len(r.Troubles) - listed; omitted > 0 {
		b = fmt.Appendf(b, `,"omitted_troubles":%d`, omitted)
	}
	return b
}
