package web

import (
	"maps"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/status/monitor"
)

// labelled is a monitor, and the id of its job if a job server runs it. Two jobs there may share an application.
type labelled struct {
	*monitor.Monitor
	job string
}

// collector gives each figure for this process's slots alone, so that a sum over the processes is the application's.
type collector func() []labelled

func metricsOf(monitors collector) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		registry := prometheus.NewRegistry()
		registry.MustRegister(monitors, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
	})
}

// Describe says nothing, which is how a collector declares that its series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, m := range c() {
		status := m.OwnStatus(time.Now())
		if status.Application == "" {
			continue
		}
		s := series{out, prometheus.Labels{"application": status.Application}}
		if m.job != "" {
			s.common["job_id"] = m.job
		}
		s.flag("run_failed", "Whether the run has ended with an error.", status.Phase == monitor.Failed)
		if len(status.Copies) == 0 { // It was refused.
			continue
		}
		totals := m.Totals()
		s.steps(status)
		s.slots(status)
		s.lag(status)
		s.followed(status)
		s.process(status, totals)
		s.users(totals)
	}
}

// series writes the metrics of one pipeline. Labels are given as names and values in turn.
type series struct {
	out    chan<- prometheus.Metric
	common prometheus.Labels
}

func (s series) describe(name, help string, labels ...string) *prometheus.Desc {
	all := maps.Clone(s.common)
	for i := 0; i < len(labels); i += 2 {
		all[labels[i]] = labels[i+1]
		if !utf8.ValidString(labels[i+1]) {
			all[labels[i]] = strconv.QuoteToASCII(labels[i+1])
		}
	}
	return prometheus.NewDesc("weir_"+name, help, nil, all)
}

func (s series) counter(name, help string, value int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help, labels...), prometheus.CounterValue, float64(value))
}

func (s series) gauge(name, help string, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help, labels...), prometheus.GaugeValue, value)
}

func (s series) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s series) steps(status monitor.Status) {
	for _, step := range status.Steps {
		s.counter("step_records_total", "Elements that entered the step, or left it if it has no input.", step.Records, "step", step.Name)
		s.counter("step_failures_total", "Failures of a composer's step.", step.Failures, "step", step.Name)
		s.counter("step_late_drops_total", "Elements that the step dropped because their window had expired.", step.LateDrops, "step", step.Name)
		s.trouble(step)
		if step.Kind == "stateful" {
			s.gauge("step_parked_elements", "Elements that wait in the step's state for a later attempt.", float64(step.Parked), "step", step.Name)
		}
		if step.LoadingSlots > 0 {
			s.gauge("table_loading_slots", "Slots that wait for the table to be loaded, while there are any.", float64(step.LoadingSlots), "step", step.Name)
		}
		if step.Watermark.State == "at" {
			s.gauge("step_watermark_delay_seconds", "How far the step's watermark is behind the clock.", float64(status.Now-step.Watermark.At)/1000, "step", step.Name)
		}
		if step.Held != nil {
			s.gauge("step_watermark_still_seconds", "How long the step's unfinished watermark has not moved.", float64(step.StillFor)/1000, "step", step.Name)
		}
		if step.Held != nil && step.Waits && status.Progress == nil {
			s.gauge("step_held_seconds", "How long a step of an unbounded job has waited for its watermark to move.", float64(step.StillFor)/1000, "step", step.Name)
		}
	}
}

func (s series) trouble(step monitor.Step) {
	label := []string{"step", step.Name}
	s.counter("step_retries_total", "Calls that the step repeats after a transient error, committed or not.", step.Retries, label...)
	s.counter("step_timeouts_total", "Calls that passed the step's time limit, committed or not.", step.Timeouts, label...)
	s.counter("step_pauses_total", "Times that the step was paused for an outage in a slot.", step.Pauses, label...)
	s.gauge("step_paused_slots", "Slots in which the step is paused for an outage.", float64(step.PausedSlots), label...)
	s.gauge("step_set_aside_elements", "Elements that the step has set aside, to try them again.", float64(step.SetAside), label...)
	s.counter("step_convictions_total", "Elements that became failures of the step because they had killed the process.", step.Convictions, label...)
	s.counter("step_skipped_elements_total", "Elements that the step was not given because of weir app skip.", step.Skipped, label...)
}

func (s series) slots(status monitor.Status) {
	states, remaining := map[monitor.SlotState]int{monitor.Loading: 0, monitor.Working: 0, monitor.Paused: 0, monitor.Stuck: 0, monitor.Done: 0}, int64(0)
	for _, slot := range status.Slots {
		if slot.Local && status.Phase != monitor.Stopped && status.Phase != monitor.Failed {
			states[slot.State]++
			remaining += slot.ToRestore - slot.Restored
		}
	}
	for state, count := range states {
		s.gauge("slots", "Slots of this process.", float64(count), "state", string(state))
	}
	if len(status.Slots) > 0 {
		s.gauge("application_slots", "Slots of the whole application.", float64(len(status.Slots)))
	}
	s.gauge("restore_remaining_offsets", "Changelog offsets that restoring slots have still to read.", float64(remaining))
	for _, call := range status.Calls {
		if call.Local {
			s.gauge("long_call_seconds", "How long the slot has been in one call, once that is long.", float64(call.For)/1000, "slot", strconv.Itoa(call.Slot), "step", call.Step)
		}
	}
}

// lag has no series for one that is unknown.
func (s series) lag(status monitor.Status) {
	if status.Phase == monitor.Stopped || status.Phase == monitor.Failed {
		return
	}
	s.flag("lag_known", "Whether the lag of every source partition and inbox of the application is known.", status.LagUnknown == "")
	for i, slot := range status.Slots {
		if slot.Local && slot.InboxLag != nil {
			s.gauge("inbox_lag_records", "Shuffle records that wait for the slot.", float64(*slot.InboxLag), "slot", strconv.Itoa(i))
		}
	}
	for _, source := range status.Sources {
		if source.Slot < len(status.Slots) && status.Slots[source.Slot].Local && source.Lag != nil {
			s.gauge("source_lag_records", "Records of a source partition that are not yet committed as read.", float64(*source.Lag),
				"topic", source.Topic, "partition", strconv.Itoa(int(source.Partition)))
		}
	}
}

func (s series) followed(status monitor.Status) {
	var warm, warming, unread int64
	for _, slot := range status.Slots {
		for _, follower := range slot.Followers {
			if !follower.Local {
				continue
			}
			unread += follower.Unread
			if follower.CaughtUp {
				warm++
			} else {
				warming++
			}
		}
	}
	const help = "Slots of other processes whose changelogs this one follows."
	s.gauge("followed_slots", help, float64(warm), "state", "warm")
	s.gauge("followed_slots", help, float64(warming), "state", "warming")
	s.gauge("follow_remaining_offsets", "Changelog offsets of followed slots that are still to read.", float64(unread))
}

func (s series) process(status monitor.Status, totals monitor.Totals) {
	s.counter("commits_total", "Transactions that were committed.", totals.Commits.Count)
	s.counter("aborts_total", "Times that the slots went back to their last commit.", status.Copies[0].Aborts)
	s.counter("restored_offsets_total", "Changelog offsets that restores have read.", totals.Restored)
	s.flag("kafka_reachable", "Whether some broker answers the process.", status.Outage == nil)
	if status.StateBytes != nil {
		s.gauge("state_size_bytes", "Size of the local store on disk.", float64(*status.StateBytes))
	}
	buckets := map[float64]uint64{}
	for i, bound := range monitor.CommitBounds {
		buckets[bound] = totals.Commits.Within[i]
	}
	s.out <- prometheus.MustNewConstHistogram(s.describe("commit_duration_seconds", "Time that a committed transaction took."),
		uint64(totals.Commits.Count), totals.Commits.Took.Seconds(), buckets)
}

func (s series) users(totals monitor.Totals) {
	for key, v := range totals.Metrics {
		labels := []string{"step", key.Step, "namespace", key.Namespace, "name", key.Name}
		switch key.Kind {
		case metric.Counter:
			// A Beam counter can go down, so it is no Prometheus counter. Nor may a gauge have this name, which users' queries rely on.
			s.out <- prometheus.MustNewConstMetric(s.describe("user_increments_total", "A Beam counter, which can go down.", labels...), prometheus.UntypedValue, float64(v.Sum))
		case metric.Gauge:
			s.gauge("user_value", "A Beam gauge.", float64(v.Sum), labels...)
		case metric.Distribution:
			s.out <- prometheus.MustNewConstSummary(s.describe("user_observations", "A Beam distribution.", labels...), uint64(v.Count), float64(v.Sum), nil)
		}
	}
	s.gauge("user_series_omitted", "Beam metrics that are left out, being too many or too long in name.", float64(totals.Omitted))
}
