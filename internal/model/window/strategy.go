package window

import "fmt"

// Kind is the family of a window function.
type Kind uint8

// The window functions that Beam defines for every SDK, and then those that only an SDK knows.
const (
	GlobalWindows Kind = iota
	FixedWindows
	SlidingWindows
	SessionWindows
	// CustomWindows stay as the SDK has assigned them.
	CustomWindows
	// CustomMerging windows are merged as the SDK says.
	CustomMerging
)

// Fn is a window function. The SDK assigns windows; the runner needs the
// function only to merge sessions and to find a side input's window.
type Fn struct {
	Kind Kind
	// Size is a window's length, or the gap between sessions.
	Size Time
	// Period is the distance between the starts of sliding windows.
	Period Time
}

// Merges reports whether a GroupByKey may join a key's windows.
func (f Fn) Merges() bool { return f.Kind == SessionWindows || f.Kind == CustomMerging }

// SideWindow returns the window of f that a step reads while it processes main:
// the earliest one that holds main's last timestamp.
//
// It rounds towards zero because the Go SDK does, which then asks for exactly
// this window. The difference shows only before 1970.
func (f Fn) SideWindow(main Window) Window {
	t := main.Last()
	switch f.Kind {
	case FixedWindows:
		start := t - t.Add(f.Size)%f.Size
		return Window{Start: start, End: min(start.Add(f.Size), Global.End)}
	case SlidingWindows:
		latest := t - t%f.Period
		start := latest - (latest-t.Add(-f.Size)-1)/f.Period*f.Period
		return Window{Start: start, End: start.Add(f.Size)}
	default:
		return Global
	}
}

func (f Fn) String() string {
	switch f.Kind {
	case FixedWindows:
		return fmt.Sprintf("fixed(%dms)", f.Size)
	case SlidingWindows:
		return fmt.Sprintf("sliding(%dms every %dms)", f.Size, f.Period)
	case SessionWindows:
		return fmt.Sprintf("sessions(%dms)", f.Size)
	case CustomWindows:
		return "custom"
	case CustomMerging:
		return "custom, merging"
	default:
		return "global"
	}
}

// Strategy is how a collection is windowed.
type Strategy struct {
	Fn Fn
	// Lateness is how long after its end a window still accepts elements.
	Lateness Time
	Trigger  Trigger
	// Accumulates is set if a pane also has the values of the panes before it.
	Accumulates bool
	Stamp       Stamp
	// A pane with no new elements is emitted only if it is the on-time or the last one, and these say so.
	EmitsEmptyOnTime, EmitsEmptyLast bool
}

// Stamp is how a pane gets its timestamp: Beam's timestamp combiner.
type Stamp uint8

// The timestamps that a pane can have.
const (
	EndOfWindow Stamp = iota
	Earliest
	Latest
)

// Expiry is the last watermark at which w accepts elements.
func (s Strategy) Expiry(w Window) Time {
	return min(w.Last().Add(s.Lateness), MaxTime-1)
}

func (s Strategy) String() string {
	text := s.Fn.String()
	if s.Trigger.Kind != Default {
		text += ", trigger " + s.Trigger.String()
	}
	if s.Lateness > 0 {
		text += fmt.Sprintf(", lateness %dms", s.Lateness)
	}
	if s.Accumulates {
		text += ", accumulating"
	}
	return text + [...]string{EndOfWindow: "", Earliest: ", stamped earliest", Latest: ", stamped latest"}[s.Stamp]
}
