package process

import (
	"context"
	"fmt"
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
	for _, name := range status.Unlisted {
		topics, err := s.listElsewhere(ctx, name)
		if err != nil || len(topics) == 0 {
			survey.Unlisted = append(survey.Unlisted, name)
			continue
		}
		for _, topic := range slices.Sorted(maps.Keys(topics)) {
			for partition, span := range topics[topic] {
				source := monitor.Source{Topic: topic, Partition: int32(partition), Slot: wire.SlotOfPartition(topic, partition, len(status.Slots))}
				survey.Sources = append(survey.Sources, monitor.SurveyedSource{Source: source, End: span.End})
			}
		}
	}
	return survey, nil
}

// listElsewhere takes a topic's name or a pattern. It gives up soon, so that another cluster's outage leaves the rest of the survey in time.
func (s *surveyor) listElsewhere(ctx context.Context, name string) (map[string][]scan.Span, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	source, err := s.sourceOf(name)
	if err != nil {
		return nil, err
	}
	if s.elsewhere[source] == nil {
		client, err := conn.Connect(ctx, source.Cluster)
		if err != nil {
			return nil, err
		}
		s.elsewhere[source] = client
	}
	client, topics := s.elsewhere[source], []conn.Topic{{Name: name}}
	if source.Topics != nil && source.Topics.Pattern == name {
		if topics, err = admin.Subscribed(ctx, client, s.applicationID, source.Topics); err != nil {
			return nil, err
		}
	}
	spans := map[string][]scan.Span{}
	for _, t := range topics {
		reader, err := scan.Open(ctx, client, t.Name)
		if err == nil {
			spans[t.Name], err = reader.Spans(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// sourceOf fails for a name that is read on several clusters, since a lag is known only by its topic's name.
func (s *surveyor) sourceOf(name string) (*plan.Source, error) {
	var all []*plan.Source
	for _, op := range s.plan.Ops {
		source, isSource := op.Spec.(*plan.Source)
		if isSource && !source.Resumes && (source.Reads(name) || source.Topics != nil && source.Topics.Pattern == name) {
			all = append(all, source)
		}
	}
	if all = slices.CompactFunc(all, func(a, b *plan.Source) bool { return slices.Equal(a.Cluster.Servers, b.Cluster.Servers) }); len(all) != 1 {
		return nil, fmt.Errorf("topic %s is read on %d clusters", name, len(all))
	}
	return all[0], nil
}
