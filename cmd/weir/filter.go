package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/format"
)

// filter chooses letters. They must pass every flag that is given, and any one value of a repeated flag.
type filter struct {
	steps, errorTypes []string
	since, until      moment
	// pending is applied by the reading, which has the ledger.
	pending bool
}

func (f *filter) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringArrayVar(&f.steps, "step", nil, "only letters of the step with this `name`; may be repeated")
	flags.StringArrayVar(&f.errorTypes, "error-type", nil, "only letters whose error has this `type`; may be repeated")
	flags.Var(&f.since, "since", "only failures at or after this time: 2026-03-01T09:00:00Z, 2026-03-01, or an age such as 90m or 7d")
	flags.Var(&f.until, "until", "only failures before this time")
	flags.BoolVar(&f.pending, "pending", false, "only letters that have not been replayed, resumed or discarded")
}

func (f *filter) check() error {
	if f.since.set && f.until.set && !f.since.at.Before(f.until.at) {
		return usagef("--since %v is not before --until %v", &f.since, &f.until)
	}
	return nil
}

func (f *filter) passes(l format.Letter) bool {
	return (len(f.steps) == 0 || slices.Contains(f.steps, l.Step)) &&
		(len(f.errorTypes) == 0 || slices.Contains(f.errorTypes, l.ErrorType)) &&
		(!f.since.set || !l.Time.Before(f.since.at)) &&
		(!f.until.set || l.Time.Before(f.until.at))
}

// moment is the value of a time flag.
type moment struct {
	at  time.Time
	set bool
}

func (*moment) Type() string { return "time" }

func (m *moment) String() string {
	if !m.set {
		return ""
	}
	return timeText(m.at)
}

func (m *moment) Set(text string) (err error) {
	m.at, err = parseMoment(text, time.Now())
	m.set = true
	return err
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("use a time like 2026-03-01T09:00:00Z, a date, or an age such as 90m or 7d")
}
