package window

// Timing says how a pane relates to the watermark. The values are those of Beam's encoding.
type Timing uint8

// The timings of a pane.
const (
	Early Timing = iota
	OnTime
	Late
	Unknown
)

// Pane describes one firing of a window.
type Pane struct {
	Timing      Timing
	First, Last bool
	// Index counts the window's earlier panes.
	Index int64
	// NonSpeculativeIndex counts the earlier panes that were not early. It is -1 in an early pane.
	NonSpeculativeIndex int64
}

// NoFiring is the pane of an element that no trigger produced.
var NoFiring = Pane{Timing: Unknown, First: true, Last: true}
