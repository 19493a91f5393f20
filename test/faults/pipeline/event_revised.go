//go:build revised

package pipeline

import "strings"

// event has one more field than the first build's, a wider one, and all in another order.
type event struct {
	Alarm, At           int64
	Words               []string
	Length              float64
	Amount, Account, ID int64
}

func (e *event) describe(line string) { e.Words, e.Length = strings.Fields(line), float64(len(line)) }
