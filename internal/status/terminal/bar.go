package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

const eraseLine = "\r\x1b[K"

// Bar is a progress bar on one line. With a Width of 0 it draws nothing.
type Bar struct {
	Out   io.Writer
	Width int

	drawn time.Time
}

// Set draws the bar, at most ten times a second.
func (b *Bar) Set(label string, done, total int64) {
	if b.Width == 0 || total <= 0 || time.Since(b.drawn) < 100*time.Millisecond {
		return
	}
	const cells = 30
	share := float64(min(done, total)) / float64(total)
	full := int(share * cells)
	line := fmt.Sprintf("%s %s%s %3d%%", Escape(label), strings.Repeat("█", full), strings.Repeat("░", cells-full), int(share*100))
	fmt.Fprint(b.Out, eraseLine+runewidth.Truncate(line, b.Width-1, ""))
	b.drawn = time.Now()
}

// Clear erases the bar. Call it before anything else is written to the terminal.
func (b *Bar) Clear() {
	if !b.drawn.IsZero() {
		fmt.Fprint(b.Out, eraseLine)
		b.drawn = time.Time{}
	}
}
