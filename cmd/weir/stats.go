package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/status/terminal"
)

type stats struct {
	Topic      string        `json:"topic"`
	Letters    int64         `json:"letters"`
	Unreadable int64         `json:"unreadable"`
	Groups     []*statsGroup `json:"groups"`
}

type statsKey struct {
	Step      string `json:"pipeline_step"`
	ErrorType string `json:"exception_type"`
}

type statsGroup struct {
	statsKey
	Letters int64     `json:"letters"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
}

func (d *dlq) statsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stats",
		Short: "Count dead letters by step and error type",
		Example: `  weir dlq stats --bootstrap-servers localhost:9092 --topic orders-dlq
  weir dlq stats --bootstrap-servers localhost:9092 --topic orders-dlq --since 24h --json`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			s, err := d.stats(ctx)
			if err != nil {
				return err
			}
			if d.json {
				return d.printJSON(s)
			}
			return d.print(s.text())
		}),
	}
}

func (d *dlq) stats(ctx context.Context) (stats, error) {
	r, err := d.read(ctx, nil)
	if err != nil {
		return stats{}, err
	}
	defer r.client.Close()
	groups, byKey := []*statsGroup{}, map[statsKey]*statsGroup{}
	err = r.each(ctx, 0, func(l letter) error {
		key, at := statsKey{l.Step, l.ErrorType}, l.Time.UTC()
		g := byKey[key]
		if g == nil {
			g = &statsGroup{statsKey: key}
			groups, byKey[key] = append(groups, g), g
		}
		g.Letters++
		if g.First.IsZero() || !at.IsZero() && at.Before(g.First) {
			g.First = at
		}
		if at.After(g.Last) {
			g.Last = at
		}
		return nil
	})
	slices.SortFunc(groups, func(a, b *statsGroup) int {
		return cmp.Or(cmp.Compare(b.Letters, a.Letters), cmp.Compare(a.Step, b.Step), cmp.Compare(a.ErrorType, b.ErrorType))
	})
	return stats{d.topic, r.matched, r.unreadable, groups}, err
}

func (s stats) text() string {
	total := plural(s.Letters, "dead letter") + " in " + s.Topic + "\n"
	if s.Letters == 0 {
		return total
	}
	table := terminal.Table{Right: []int{2}}
	table.Add("STEP", "ERROR TYPE", "LETTERS", "FIRST", "LAST")
	for _, g := range s.Groups {
		table.Add(orDash(g.Step), orDash(g.ErrorType), terminal.Count(g.Letters), timeText(g.First), timeText(g.Last))
	}
	return table.Page() + "\n" + total
}
