package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/status/terminal"
)

func (d *dlq) listCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List dead letters, one a line",
		Long: `List dead letters, one a line, oldest first.
The first column, partition@offset, names the letter for the other commands.`,
		Example: `  weir dlq list --bootstrap-servers localhost:9092 --topic orders-dlq --pending --step Parse --limit 20
  weir dlq list --bootstrap-servers localhost:9092 --topic orders-dlq --json | jq -r .exception_message`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error { return d.list(ctx, limit) }),
	}
	cmd.Flags().UintVar(&limit, "limit", 0, "stop after this `number` of letters (default: all)")
	d.schemas.add(cmd)
	return cmd
}

func (d *dlq) list(ctx context.Context, limit uint) error {
	const pageRows, valueWidth = 1000, 48
	r, err := d.inspect(ctx, nil, false)
	if err != nil {
		return err
	}
	defer r.close()
	d.shareTerminal()
	table := terminal.Table{Width: d.width}
	err = r.each(ctx, limit, func(l letter) error {
		if err := r.decode(ctx, &l); err != nil {
			return err
		}
		if d.json {
			return d.printJSON(l.json())
		}
		titles := []string{"LETTER", "TIME", "STEP", "ERROR TYPE", "STANDING", "MESSAGE"}
		row := []string{letterID(l.At), timeText(l.Time), orDash(l.Step), orDash(l.ErrorType), stateText(l.standing.State), orDash(l.Message)}
		if r.viewer != nil {
			last := len(row) - 1 // The message stays last, where a terminal cuts the line.
			titles, row = slices.Insert(titles, last, "VALUE"), slices.Insert(row, last, orDash(runewidth.Truncate(string(l.value.json), valueWidth, "…")))
		}
		if r.matched == 1 {
			table.Add(titles...)
		}
		if table.Add(row...) < pageRows {
			return nil
		}
		return d.print(table.Page())
	})
	return cmp.Or(err, d.print(table.Page()))
}
