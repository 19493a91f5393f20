package inspect

import (
	"encoding/json"

	"github.com/weirstream/weir/internal/model/window"
)

// The JSON of these types is a public contract: docs/cli.md has it.

// KeyState is what one step has stored for one key.
type KeyState struct {
	Step    string       `json:"step"`
	Kind    string       `json:"kind"`
	Slot    int          `json:"slot"`
	Cells   List[Cell]   `json:"state"`
	Timers  List[Timer]  `json:"timers"`
	Windows List[Window] `json:"windows"`
}

func (s KeyState) empty() bool { return s.Cells.Count+s.Timers.Count+s.Windows.Count == 0 }

// List is the first of some items.
type List[T Cell | Timer | Window | Item] struct {
	// Count is that of all, or if Incomplete is set of those before one that could not be read.
	Count      int64 `json:"count"`
	Incomplete bool  `json:"incomplete,omitempty"`
	Items      []T   `json:"items,omitempty"`
}

// add counts an item, and makes it only if there is room.
func (l *List[T]) add(limit int, item func() T) {
	if l.Count++; len(l.Items) < limit {
		l.Items = append(l.Items, item())
	}
}

// Span is a window. The start of a custom one is unknown.
type Span struct {
	Start string `json:"start,omitempty"`
	End   string `json:"end"`
}

// Cell is one state of the user's, or one part of what a composer's step keeps.
type Cell struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Window is nil for the global one.
	Window *Span      `json:"window"`
	Values List[Item] `json:"values"`
}

// Item is one value.
type Item struct {
	// Key is that of a map's entry.
	Key json.RawMessage `json:"key,omitempty"`
	// Time is an element's or a row's event time, and Expires when a state with a TTL forgets the value.
	Time    string `json:"time,omitempty"`
	Expires string `json:"expires,omitempty"`
	// Note says how an element of a join has fared.
	Note  string          `json:"note,omitempty"`
	Value json.RawMessage `json:"value"`
}

// Timer is one that is set.
type Timer struct {
	Name string `json:"name"`
	Tag  string `json:"tag,omitempty"`
	// Clock is "event time" or "processing time".
	Clock  string `json:"clock"`
	Due    string `json:"due"`
	Window *Span  `json:"window"`
}

// Window is a key's group in one window.
type Window struct {
	Window *Span `json:"window"`
	// Ended is set if the watermark has passed its end, and it is kept for late elements. Closed is set if its trigger has finished.
	Ended  bool  `json:"ended"`
	Closed bool  `json:"closed"`
	Panes  int64 `json:"panes_fired"`
	// Due is when its trigger next looks at the clock, if it will.
	Due    string     `json:"trigger_due,omitempty"`
	Values List[Item] `json:"values"`
}

func spanOf(w window.Window, custom bool) *Span {
	switch {
	case w == window.Global:
		return nil
	case custom:
		return &Span{End: w.End.String()}
	}
	return &Span{w.Start.String(), w.End.String()}
}
