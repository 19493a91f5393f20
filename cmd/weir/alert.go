package main

import (
	"fmt"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/spf13/cobra"
)

// alertFlags are those of stats with which pending letters are alerted on.
type alertFlags struct {
	prometheus bool
	maxPending uint64
	// oldest is the time that no pending letter may be from before.
	oldest     moment
	hasPending bool
}

func (a *alertFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&a.prometheus, "prometheus", false, "print the pending letters and the age of the oldest as Prometheus metrics")
	flags.Uint64Var(&a.maxPending, "max-pending", 0, "exit with status 4 if more than this `number` of letters are pending")
	flags.Var(&a.oldest, "max-age", "exit with status 4 if a pending letter is older than this `age`, such as 90m or 7d")
}

func (a *alertFlags) check(cmd *cobra.Command, json bool) error {
	a.hasPending = cmd.Flags().Changed("max-pending")
	if a.prometheus && json {
		return usagef("give only one of --prometheus and --json")
	}
	return nil
}

func (a *alertFlags) given() bool { return a.prometheus || a.hasPending || a.oldest.set }

func (a *alertFlags) judge(s stats) error {
	switch {
	case a.hasPending && uint64(*s.Pending) > a.maxPending:
		return exitError{exitAlert, fmt.Errorf("%s pending, and --max-pending is %d", plural(*s.Pending, "letter"), a.maxPending)}
	case a.oldest.set && s.OldestPending != nil && s.OldestPending.Before(a.oldest.at):
		return exitError{exitAlert, fmt.Errorf("the oldest pending letter is %v old, which is over --max-age", time.Duration(*s.OldestAge)*time.Second)}
	case a.oldest.set && s.OldestPending == nil && *s.Pending > 0:
		return exitError{exitAlert, fmt.Errorf("%s pending, of unknown age", plural(*s.Pending, "letter"))}
	}
	return nil
}

// printMetrics needs the standings.
func (d *dlq) printMetrics(s stats) error {
	age := 0.0
	if s.OldestAge != nil {
		age = float64(*s.OldestAge)
	} else if *s.Pending > 0 {
		age = math.NaN()
	}
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, value float64) {
		options := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"topic": s.Topic}}
		registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return value }))
	}
	gauge("weir_dlq_pending_letters", "Dead letters that have not been replayed, resumed or discarded.", float64(*s.Pending))
	gauge("weir_dlq_oldest_pending_age_seconds", "Age of the oldest pending letter; 0 if there is none.", age)
	gauge("weir_dlq_counted_timestamp_seconds", "When the letters were counted.", float64(time.Now().Unix()))
	families, err := registry.Gather()
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(d.out, families[i])
	}
	return err
}
