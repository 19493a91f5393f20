package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/pattern"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/status/terminal"
)

// stats is a public contract. What depends on the ledger is null if that cannot be read.
type stats struct {
	Topic      string `json:"topic"`
	Letters    int64  `json:"letters"`
	Unreadable int64  `json:"unreadable"`
	// Incomplete is set if an open transaction may hide more letters.
	Incomplete bool                   `json:"incomplete,omitempty"`
	Pending    *int64                 `json:"pending"`
	Standings  map[replay.State]int64 `json:"standings"`
	// OldestPending and its age are also null if no pending letter has a time.
	OldestPending *time.Time    `json:"oldest_pending"`
	OldestAge     *int64        `json:"oldest_pending_age_seconds"`
	Groups        []*statsGroup `json:"groups"`
}

type statsKey struct {
	Step      string `json:"pipeline_step"`
	ErrorType string `json:"exception_type"`
}

type statsGroup struct {
	statsKey
	Letters  int64          `json:"letters"`
	Pending  *int64         `json:"pending"`
	First    time.Time      `json:"first,omitzero"`
	Last     time.Time      `json:"last,omitzero"`
	Messages []statsMessage `json:"messages"`
}

type statsMessage struct {
	Pattern string `json:"pattern"`
	Example string `json:"example"`
	Letters int64  `json:"letters"`
	Pending *int64 `json:"pending"`
}

var states = []replay.State{replay.Pending, replay.Replayed, replay.Resumed, replay.Discarded, replay.FailedAgain}

func (d *dlq) statsCommand() *cobra.Command {
	var alert alertFlags
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Count dead letters by step, error and standing",
		Example: `  weir dlq stats --bootstrap-servers localhost:9092 --topic orders-dlq
  weir dlq stats --bootstrap-servers localhost:9092 --topic orders-dlq --since 24h --json
  weir dlq stats --bootstrap-servers localhost:9092 --topic orders-dlq --pending --max-pending 100 --max-age 4h`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = run(func(ctx context.Context, _ []string) error {
		if err := alert.check(cmd, d.json); err != nil {
			return err
		}
		s, err := d.stats(ctx, alert.given())
		switch {
		case err != nil:
		case s.Incomplete && alert.given():
			err = cmp.Or(alert.judge(s), errors.New("an open transaction may hide pending letters, so their number is unknown; run this again once it has ended"))
		case alert.prometheus:
			err = d.printMetrics(s)
		case d.json:
			err = d.printJSON(s)
		default:
			err = d.print(s.text(d.width))
		}
		if err != nil {
			return err
		}
		return alert.judge(s)
	})
	alert.add(cmd)
	return cmd
}

func (d *dlq) stats(ctx context.Context, needsStandings bool) (stats, error) {
	r, err := d.inspect(ctx, nil, needsStandings)
	if err != nil {
		return stats{}, err
	}
	defer r.client.Close()
	s, byKey, messages := stats{Topic: d.topic, Groups: []*statsGroup{}}, map[statsKey]*statsGroup{}, map[statsKey]*pattern.Set{}
	counts := map[replay.State]int64{}
	err = r.each(ctx, 0, func(l letter) error {
		key, at, pending := statsKey{l.Step, l.ErrorType}, l.Time.UTC(), l.standing.State == replay.Pending
		if byKey[key] == nil {
			byKey[key], messages[key] = &statsGroup{statsKey: key}, new(pattern.Set)
			s.Groups = append(s.Groups, byKey[key])
		}
		byKey[key].add(at)
		messages[key].Add(l.Message, pending)
		counts[l.standing.State]++
		if pending && !at.IsZero() && (s.OldestPending == nil || at.Before(*s.OldestPending)) {
			s.OldestPending, s.OldestAge = &at, new(max(int64(time.Since(at).Seconds()), 0))
		}
		return nil
	})
	known := func(pending int64) *int64 {
		if r.standings == nil {
			return nil
		}
		return &pending
	}
	for _, g := range s.Groups {
		var pending int64
		for _, kind := range messages[g.statsKey].Kinds() {
			g.Messages, pending = append(g.Messages, statsMessage{kind.Pattern, kind.Example, kind.Count, known(kind.Marked)}), pending+kind.Marked
		}
		g.Pending = known(pending)
	}
	slices.SortFunc(s.Groups, func(a, b *statsGroup) int {
		return cmp.Or(cmp.Compare(b.Letters, a.Letters), cmp.Compare(a.Step, b.Step), cmp.Compare(a.ErrorType, b.ErrorType))
	})
	s.Letters, s.Unreadable, s.Incomplete, s.Pending = r.matched, r.unreadable, r.incomplete, known(counts[replay.Pending])
	if s.Pending != nil {
		s.Standings = map[replay.State]int64{}
		for _, state := range states {
			s.Standings[state] = counts[state]
		}
	}
	return s, err
}

func (g *statsGroup) add(at time.Time) {
	g.Letters++
	if g.First.IsZero() || !at.IsZero() && at.Before(g.First) {
		g.First = at
	}
	if at.After(g.Last) {
		g.Last = at
	}
}

// mostMessages is how many kinds of message the text shows for one step and error type. The JSON has all.
const mostMessages = 5

func (s stats) text(width int) string {
	total := plural(s.Letters, "dead letter") + " in " + s.Topic + "\n"
	if s.Incomplete {
		total = "At least " + total
	}
	if s.Letters == 0 {
		return total
	}
	groups, messages := terminal.Table{Right: []int{2}}, terminal.Table{Right: []int{1, 2}, Width: width}
	groups.Add("STEP", "ERROR TYPE", "LETTERS", "FIRST", "LAST", "PENDING")
	messages.Add("STEP", "LETTERS", "PENDING", "MESSAGE")
	for _, g := range s.Groups {
		groups.Add(orDash(g.Step), orDash(g.ErrorType), terminal.Count(g.Letters), timeText(g.First), timeText(g.Last), countOrUnknown(g.Pending))
		for _, m := range g.Messages[:min(len(g.Messages), mostMessages)] {
			messages.Add(orDash(g.Step), terminal.Count(m.Letters), countOrUnknown(m.Pending), orDash(m.Pattern))
		}
		if more := len(g.Messages) - mostMessages; more > 0 {
			messages.Add(orDash(g.Step), "", "", fmt.Sprintf("and %s; --json has all", plural(int64(more), "other kind")))
		}
	}
	return groups.Page() + "\n" + messages.Page() + "\n" + total + s.standingsText()
}

func (s stats) standingsText() string {
	if s.Pending == nil {
		return "How many are pending is unknown.\n"
	}
	var parts []string
	for _, state := range states {
		if count := s.Standings[state]; count > 0 || state == replay.Pending {
			parts = append(parts, terminal.Count(count)+" "+stateText(state))
		}
	}
	text := strings.Join(parts, ", ") + "\n"
	if s.OldestPending != nil {
		text += fmt.Sprintf("The oldest pending letter is from %s.\n", timeText(*s.OldestPending))
	}
	return text
}

func countOrUnknown(count *int64) string {
	if count == nil {
		return "unknown"
	}
	return terminal.Count(*count)
}

func stateText(state replay.State) string {
	return cmp.Or(strings.ReplaceAll(string(state), "_", " "), "unknown")
}
