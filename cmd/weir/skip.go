package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/status/terminal"
)

type skipFlags struct {
	slot        int
	file        string
	yes, dryRun bool
}

func (t *target) skipCommand() *cobra.Command {
	var f skipFlags
	cmd := &cobra.Command{
		Use:   "skip",
		Short: "Let a stopped application pass the element that it is stuck at",
		Long: `Let a stopped application pass the one element at which a step has failed or killed the process.
It shows the element, asks, and saves it in a file. The next start then leaves out that one call of
that step, and counts it. Every other step and element is processed as usual.`,
		Example: `  weir app skip --bootstrap-servers localhost:9092 --application-id orders --dry-run
  weir app skip --bootstrap-servers localhost:9092 --application-id orders --save order-1443.json`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = run(func(ctx context.Context, _ []string) error {
		switch {
		case f.file == "" && cmd.Flags().Changed("save"):
			return usagef("--save needs the name of a file")
		case f.slot < 0:
			return usagef("--slot cannot be %d", f.slot)
		case !cmd.Flags().Changed("slot"):
			f.slot = -1
		}
		return t.skip(ctx, f)
	})
	flags := cmd.Flags()
	flags.IntVar(&f.slot, "slot", 0, "the `slot` whose element to skip, if several are stuck (default: the first)")
	flags.StringVar(&f.file, "save", "", "the new `file` for the element (default: skipped-APPLICATION-ID.json)")
	flags.BoolVar(&f.yes, "yes", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the element, and change nothing")
	return cmd
}

func (t *target) skip(ctx context.Context, f skipFlags) error {
	client, err := t.connect(ctx, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	all, err := admin.FindStuck(ctx, client, t.id)
	if err != nil {
		return err
	}
	stuck, err := t.choose(all, f.slot)
	if err != nil {
		return err
	}
	report, err := newSkipReport(t.id, stuck)
	if err != nil {
		return err
	}
	if f.dryRun {
		return t.printSkip(report, report.text())
	}
	report.File = cmp.Or(f.file, fmt.Sprintf("skipped-%s-%016x.json", t.id, stuck.ID))
	shown := report.text() + "\n"
	if !f.yes {
		if err := t.askToSkip(ctx, report); err != nil {
			return err
		}
		shown = ""
	}
	if err := report.save(); err != nil {
		return fmt.Errorf("nothing was skipped, because the element could not be saved: %w", err)
	}
	if err := stuck.Skip(ctx, client, t.id); err != nil {
		return fmt.Errorf("the element is saved in %s, but the skip is not confirmed: %w", report.File, err)
	}
	return t.printSkip(report, shown+"Saved the element in "+terminal.Escape(report.File)+". The next start passes it.\n")
}

// choose takes the first element that is not yet to be skipped, and tells of the others.
func (t *target) choose(all []admin.Stuck, slot int) (admin.Stuck, error) {
	i := slices.IndexFunc(all, func(s admin.Stuck) bool { return !s.Skipped && (slot < 0 || s.Slot == slot) })
	for j, other := range all {
		if other.Skipped {
			t.notef("the next start already passes %s, in step %q of slot %d", other.Name, other.Step, other.Slot)
		} else if j != i {
			t.notef("slot %d is stuck too, at %s in step %q", other.Slot, other.Name, other.Step)
		}
	}
	if i < 0 {
		where := "application " + t.id
		if slot >= 0 {
			where = fmt.Sprintf("slot %d of %s", slot, where)
		}
		return admin.Stuck{}, fmt.Errorf("%s has no element to skip; if its process dies with no error, start it again, without --weir_deaths_to_convict=-1, until its log names one", where)
	}
	return all[i], nil
}

func (t *target) askToSkip(ctx context.Context, r skipReport) error {
	if !t.canAsk() {
		return usagef("there is no terminal to ask on; --dry-run shows the element, and --yes skips it")
	}
	yes, err := t.confirm(ctx, r.text()+"\nThe step will never get this element. Save it in "+terminal.Escape(r.File)+", and skip it?")
	if err == nil && !yes {
		err = errors.New("nothing was skipped")
	}
	return err
}

func (t *target) printSkip(r skipReport, text string) error {
	if t.json {
		return t.printJSON(r)
	}
	return t.print(text)
}

// skipReport is a public contract, as output and as the saved file.
type skipReport struct {
	ID      string `json:"application_id"`
	Slot    int    `json:"slot"`
	Step    string `json:"step"`
	Element string `json:"element"`
	Cause   string `json:"cause"`
	// Input is the step's own, as text, and Encoded is that of its stage.
	Input   string      `json:"input_element"`
	Encoded []byte      `json:"stage_input_base64"`
	Source  *sourceJSON `json:"source"`
	// File is empty in a dry run.
	File string `json:"file"`
}

func newSkipReport(id string, s admin.Stuck) (skipReport, error) {
	r := skipReport{ID: id, Slot: s.Slot, Step: s.Step, Element: s.Name, Cause: s.Cause, Input: s.Text, Encoded: s.Encoded}
	var record spec.Record
	if s.Record == nil {
		return r, nil
	}
	if err := record.Parse(s.Record); err != nil {
		return r, fmt.Errorf("the stuck element of slot %d: %w", s.Slot, err)
	}
	r.Source = newSourceJSON(&record, false)
	return r, nil
}

func (r skipReport) text() string {
	const width, longest = 120, 4 << 10
	var facts terminal.Table
	facts.Add("Step", r.Step)
	facts.Add("Element", r.Element)
	facts.Add("Slot", strconv.Itoa(r.Slot))
	pane := func(title, text string) terminal.Pane {
		if len(text) > longest {
			text = text[:longest] + "…"
		}
		return terminal.Pane{Title: title, Text: text}
	}
	var panes []terminal.Pane
	if r.Source != nil {
		panes = append(panes, pane("RECORD", "key "+nullable(r.Source.Key)+"\nvalue "+nullable(r.Source.Value)))
	}
	if r.Input != "" {
		panes = append(panes, pane("INPUT", r.Input))
	}
	return facts.Page() + "\n" + terminal.SideBySide(width, append(panes, pane("ERROR", r.Cause))...)
}

// save never replaces a file, which may be the only copy of another element.
func (r skipReport) save() error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(r.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	return errors.Join(err, file.Sync(), file.Close())
}
