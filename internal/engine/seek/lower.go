package seek

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// One mark that stayed high would raise the others again, and a manifest does not say which steps a source
// feeds. So all are lowered: those of partitions, operators, both ends of shuffles, backlogs and unread records.
// A final mark stays, since what has finished does not start again.
//
// Groups stay as they are. One whose window has ended and is kept for late data has fired its on-time
// pane, and to take that back would put early panes after it. It takes further elements as late ones.

// Lowered says what Lower has done.
type Lowered struct {
	To window.Time
	// Highest is the highest watermark that was above To, or To if there was none.
	Highest window.Time
	// InboxBytes is the size of the unread records that are written again.
	InboxBytes int64
}

// Lower makes every watermark that is later than a time that time. It must follow any Move.
func (a *Application) Lower(to window.Time) (Lowered, error) {
	a.ceiling, a.highest = to, to
	var inboxBytes int64
	for i, s := range a.slots {
		a.lowerEntries(s)
		var size int64
		err := a.eachUnread(i, func(_ int, old, lowered []byte) error {
			size, s.resent = size+int64(len(lowered)), s.resent || !bytes.Equal(old, lowered)
			return nil
		})
		if err != nil {
			return Lowered{}, err
		}
		if s.resent {
			inboxBytes += size
		}
	}
	return Lowered{To: to, Highest: a.highest, InboxBytes: inboxBytes}, nil
}

func (a *Application) lowerEntries(s *slot) {
	for _, byOperator := range []map[string]wire.Marks{s.marks, s.sending} {
		for _, marks := range byOperator {
			for i := range marks {
				marks[i] = a.lowerMark(marks[i])
			}
		}
	}
	for _, read := range s.reads {
		read.Vacant = a.lowerTime(read.Vacant)
		for _, t := range read.Topics {
			for _, p := range t.Partitions {
				if p != nil {
					p.Watermark = a.lowerTime(withoutClaim(p.Watermark))
				}
			}
		}
	}
	for i := range s.backlogs.Stages {
		s.backlogs.Stages[i].Watermark = a.lowerTime(s.backlogs.Stages[i].Watermark)
	}
}

// withoutClaim forgets the strays that a partition's watermark might yet follow.
func withoutClaim(stored window.Time) window.Time {
	if watermark.IsClaim(stored) {
		return window.MinTime
	}
	return stored
}

func (a *Application) lowerTime(t window.Time) window.Time {
	if t >= window.MaxTime {
		return t
	}
	a.highest = max(a.highest, t)
	return min(t, a.ceiling)
}

// lowerMark lowers the reach too, up to which idle partitions would be moved.
func (a *Application) lowerMark(m watermark.Mark) watermark.Mark {
	if m.Finished() {
		return m
	}
	at, reach := a.lowerTime(m.Time), min(a.lowerTime(m.Reach()), a.ceiling)
	return watermark.Mark{Time: at, Ahead: reach - at, Idle: m.Idle}
}

func (a *Application) eachUnread(slot int, visit func(from int, old, lowered []byte) error) error {
	return a.source.Inbox(slot, a.slots[slot].position(), func(record []byte) error {
		lowered, from, err := wire.ReplaceMarks(record, len(a.slots), a.lowerMark)
		if err != nil {
			return fmt.Errorf("a record in the inbox of slot %d: %w", slot, err)
		}
		return visit(from, record, lowered)
	})
}
