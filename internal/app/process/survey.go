package process

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
)

const (
	surveyInterval = 2 * time.Second
	surveyTimeout  = 15 * time.Second
)

// surveyor finds the application's owners and lag. They come from Kafka rather
// than from the slots, because a slot that is stuck or dead does not know its lag.
type surveyor struct {
	client        *kgo.Client
	applicationID string
	plan          *plan.Plan
	reads         []wire.TopicRead
	// elsewhere has a client, with its step's own settings, for each source whose topics the runner's cannot see.
	elsewhere map[*plan.Source]*kgo.Client
}

// keepSurveying tells the monitor until ctx ends.
func (p *process) keepSurveying(ctx context.Context, reads []wire.TopicRead) {
	s := surveyor{client: p.client, applicationID: p.opts.ApplicationID, plan: p.job.Plan, reads: reads, elsewhere: map[*plan.Source]*kgo.Client{}}
	defer func() {
		for _, client := range s.elsewhere {
			client.Close()
		}
	}()
	var pace rest
	for wait := surveyInterval / 4; ; {
		if pause(ctx, wait); closed(ctx.Done()) {
			return
		}
		p.job.Monitor.Stored(p.disk.Size())
		started := time.Now()
		survey, err := s.survey(ctx)
		if closed(ctx.Done()) {
			return
		}
		wait = surveyInterval
		if err == nil {
			took := time.Since(started)
			wait = min(max(wait, pace.after(took)), surveyTimeout)
			survey.At, survey.Next = started.Add(took/2), time.Now().Add(wait+took)
		}
		p.job.Monitor.Surveyed(survey, err)
	}
}

func (s *surveyor) survey(ctx context.Context) (*monitor.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	status, err := admin.Describe(ctx, s.client, s.applicationID, s.reads...)
	if err != nil {
		return nil, err
	}
	survey := &monitor.Survey{}
	for _, slot := range status.Slots {
		surveyed := monitor.SurveyedSlot{Report: slot.Report}
		if slot.Owner != nil {
			surveyed.Owner = slot.Owner.String()
		}
		if slot.Inbox != nil {
			surveyed.InboxLag = &slot.Inbox.Records
		}
		survey.Slots = append(survey.Slots, surveyed)
	}
	for _, source := range status.Sources {
		surveyed := monitor.SurveyedSource{Source: monitor.Source{Topic: source.Topic, Partition: source.Partition, Slot: source.Slot}, End: source.End}
		if source.Known {
			surveyed.Lag = &source.Records
		}
		survey.Sources = append(survey.Sources, surveyed)
	}
	s.addElsewhere(ctx, survey, status.Unlisted)
	return survey, nil
}

// addElsewhere takes the topics and patterns that the runner's own client could not list.
func (s *surveyor) addElsewhere(ctx context.Context, survey *monitor.Survey, unlisted []string) {
	bySource := map[*plan.Source][]string{}
	for _, name := range unlisted {
		source := s.sourceOf(name)
		bySource[source] = append(bySource[source], name)
	}
	topics := map[string]scan.Spanned{}
	for source, names := range bySource {
		found := s.listElsewhere(ctx, source, names)
		maps.Copy(topics, found)
		for _, name := range names {
			if _, listed := found[name]; !listed && (len(found) == 0 || !source.Topics.IsPattern()) {
				survey.Unlisted = append(survey.Unlisted, name)
			}
		}
	}
	slices.Sort(survey.Unlisted)
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		for partition, span := range topics[topic].Spans {
			source := monitor.Source{Topic: topic, Partition: int32(partition), Slot: wire.SlotOfPartition(topic, partition, len(survey.Slots))}
			survey.Sources = append(survey.Sources, monitor.SurveyedSource{Source: source, End: span.End})
		}
	}
}

// listElsewhere returns none if it fails. It gives up soon, so that another cluster's outage leaves the rest of the survey in time.
func (s *surveyor) listElsewhere(ctx context.Context, source *plan.Source, names []string) map[string]scan.Spanned {
	if source == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if s.elsewhere[source] == nil {
		client, err := conn.Connect(ctx, source.Cluster)
		if err != nil {
			return nil
		}
		s.elsewhere[source] = client
	}
	if source.Topics.IsPattern() && slices.Contains(names, source.Topics.Pattern) {
		topics, _ := admin.Subscribed(ctx, s.elsewhere[source], s.applicationID, source.Topics)
		names = nil
		for _, t := range topics {
			names = append(names, t.Name)
		}
	}
	found, _ := scan.OpenAll(ctx, s.elsewhere[source], names)
	return found
}

// sourceOf returns nil for a name that is read on several clusters, since a lag is known only by its topic's name.
func (s *surveyor) sourceOf(name string) *plan.Source {
	var all []*plan.Source
	for _, op := range s.plan.Ops {
		source, isSource := op.Spec.(*plan.Source)
		if isSource && !source.Resumes && (source.Reads(name) || source.Topics != nil && source.Topics.Pattern == name) {
			all = append(all, source)
		}
	}
	if all = slices.CompactFunc(all, func(a, b *plan.Source) bool { return slices.Equal(a.Cluster.Servers, b.Cluster.Servers) }); len(all) != 1 {
		return nil
	}
	return all[0]
}
