package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/status/terminal"
)

// seekReport is a public contract.
type seekReport struct {
	ID         string          `json:"application_id"`
	DryRun     bool            `json:"dry_run"`
	Positions  []movedPosition `json:"positions"`
	ReadAgain  int64           `json:"read_again"`
	PassedOver int64           `json:"passed_over"`
	Watermark  *loweredMark    `json:"watermark"`
	Gone       []string        `json:"gone_topics,omitempty"`
}

type movedPosition struct {
	Step       string `json:"step"`
	Topic      string `json:"topic"`
	Partition  int    `json:"partition"`
	From       int64  `json:"from"`
	To         int64  `json:"to"`
	ReadAgain  int64  `json:"read_again"`
	PassedOver int64  `json:"passed_over"`

	table     bool
	watermark window.Time
}

type loweredMark struct {
	To string `json:"to"`
	// From is the highest, or nil if none was later than To.
	From *string `json:"from"`
}

func newSeekReport(id string, s process.Sought, dryRun bool) seekReport {
	r := seekReport{ID: id, DryRun: dryRun, Positions: []movedPosition{}, Gone: s.Gone}
	for _, m := range s.Moves {
		r.Positions = append(r.Positions, movedPosition{m.Step, m.Topic, m.Partition, m.From, m.To, m.Again, m.Passed, m.Table, m.Watermark})
		r.ReadAgain, r.PassedOver = r.ReadAgain+m.Again, r.PassedOver+m.Passed
	}
	if l := s.Lowered; l != nil {
		if r.Watermark = (&loweredMark{To: l.To.String()}); l.Highest > l.To {
			r.Watermark.From = new(l.Highest.String())
		}
	}
	return r
}

func (r seekReport) text() string {
	header := []string{"TOPIC", "PARTITION", "FROM", "TO", "READ AGAIN", "PASSED OVER", "STEP"}
	text := page(r.Positions, []int{1, 2, 3, 4, 5}, header, func(p movedPosition) []string {
		return []string{
			p.Topic, strconv.Itoa(p.Partition), strconv.FormatInt(p.From, 10), strconv.FormatInt(p.To, 10),
			terminal.Count(p.ReadAgain), terminal.Count(p.PassedOver), p.Step,
		}
	})
	if text != "" {
		text += "\n" + r.consequences()
	}
	if len(r.Gone) > 0 {
		text += escapedf("These topics are gone, so their positions stay: %s.", strings.Join(r.Gone, ", ")) + "\n"
	}
	switch w := r.Watermark; {
	case w == nil:
	case w.From == nil:
		text += fmt.Sprintf("No watermark is later than %s, so none is lowered.\n", w.To)
	default:
		text += fmt.Sprintf("The watermarks, of which the highest is %s, are lowered to %s.\n", *w.From, w.To) +
			"Results that were written stay, and a window that has fired fires again if it gets further records.\n"
	}
	return text
}

func (r seekReport) consequences() (text string) {
	if r.ReadAgain > 0 {
		text += plural(r.ReadAgain, "offset") + " will be read again. Those records are output again, and count again in any state that has them.\n"
	}
	highest := window.MinTime
	for _, p := range r.Positions {
		if p.ReadAgain > 0 {
			highest = max(highest, p.watermark)
		}
	}
	if r.Watermark == nil && highest > window.MinTime {
		text += fmt.Sprintf("The watermark stays at up to %v, so those whose windows have closed are late, and do not count; --watermark lowers it.\n", highest)
	}
	if r.PassedOver > 0 {
		text += plural(r.PassedOver, "offset") + " will be passed over. Those records are never processed.\n"
	}
	if slices.ContainsFunc(r.Positions, func(p movedPosition) bool { return p.table && p.PassedOver > 0 }) {
		text += "A table's lookups keep the earlier rows of the keys that are passed over.\n"
	}
	if !slices.ContainsFunc(r.Positions, func(p movedPosition) bool { return p.From != p.To }) {
		text += "No position moves.\n"
	}
	return text
}
