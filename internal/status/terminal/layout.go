package terminal

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const gap = "  "

// Width is the number of columns of the terminal that w writes to, or 0 if it is no terminal.
func Width(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Count writes n with commas between its thousands.
func Count(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Table aligns rows in columns. It writes them a page at a time, so a column may widen on a later page.
type Table struct {
	// Width, if not 0, is where a line is cut.
	Width int
	// Right lists the columns that are aligned to the right.
	Right []int

	rows   [][]string
	widths []int
}

// Add escapes the cells and keeps the row for the next page. It returns that page's length.
func (t *Table) Add(cells ...string) int {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		row[i] = Escape(cell)
		if i < len(cells)-1 { // The last cell is not padded, and may be long.
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(row[i]))
		}
	}
	t.rows = append(t.rows, row)
	return len(t.rows)
}

// Page returns the lines of the rows that were added since the last page.
func (t *Table) Page() string {
	var page strings.Builder
	for _, row := range t.rows {
		for i, cell := range row[:len(row)-1] {
			if slices.Contains(t.Right, i) {
				row[i] = runewidth.FillLeft(cell, t.widths[i])
			} else {
				row[i] = runewidth.FillRight(cell, t.widths[i])
			}
		}
		line := strings.TrimRight(strings.Join(row, gap), " ")
		if t.Width > 0 {
			line = runewidth.Truncate(line, t.Width, "…")
		}
		page.WriteString(line + "\n")
	}
	t.rows = t.rows[:0]
	return page.String()
}

// Pane is a titled text.
type Pane struct{ Title, Text string }

// SideBySide escapes the panes and wraps them in equal columns within width.
// If those would be too narrow to read, it puts each pane below the last.
func SideBySide(width int, panes ...Pane) string {
	const divider, narrowest = " │ ", 20
	each := (width - runewidth.StringWidth(divider)*(len(panes)-1)) / len(panes)
	if each < narrowest && len(panes) > 1 {
		var stacked []string
		for _, p := range panes {
			stacked = append(stacked, SideBySide(width, p))
		}
		return strings.Join(stacked, "\n")
	}

	columns, height := make([][]string, len(panes)), 0
	for i, p := range panes {
		columns[i] = slices.Concat(wrap(p.Title, each), []string{strings.Repeat("─", each/runewidth.RuneWidth('─'))}, wrap(p.Text, each))
		height = max(height, len(columns[i]))
	}
	var b strings.Builder
	for line := range height {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if line < len(column) {
				cells[i] = column[line]
			}
			cells[i] = runewidth.FillRight(cells[i], each)
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, divider), " ") + "\n")
	}
	return b.String()
}

// wrap escapes all but the line feeds, and breaks long lines: after a space, if there is one in the line's second half.
func wrap(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		line = Escape(line)
		start, used := 0, 0
		for i, r := range line {
			w := runewidth.RuneWidth(r)
			if used+w > width && i > start {
				end := i
				if space := strings.LastIndexByte(line[start:i], ' '); space >= (i-start)/2 {
					end = start + space + 1
				}
				lines = append(lines, line[start:end])
				start, used = end, runewidth.StringWidth(line[end:i])
			}
			used += w
		}
		lines = append(lines, line[start:])
	}
	return lines
}
