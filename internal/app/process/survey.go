package process

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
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
	// elsewhere has a client, with its step's own settings, for each topic that the runner's cannot see.
	elsewhere map[string]*kgo.Client
}

// keepSurveying tells the monitor until ctx ends.
func (p *process) keepSurveying(ctx context.Context, reads []wire.TopicRead) {
	s := surveyor{client: p.client, applicationID: p.opts.ApplicationID, plan: p.job.Plan, reads: reads, elsewhere: map[string]*kgo.Client{}}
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
	for _, topic := range status.Unlisted {
		spans, err := s.listElsewhere(ctx, topic)
		if err != nil {
			survey.Unlisted = append(survey.Unlisted, topic)
		}
		for partition, span := range spans {
			source := monitor.Source{Topic: topic, Partition: int32(partition), Slot: wire.SlotOfPartition(topic, partition, len(status.Slots))}
			survey.Sources = append(survey.Sources, monitor.SurveyedSource{Source: source, End: span.End})
		}
	}
	return survey, nil
}

// listElsewhere gives up soon, so that another cluster's outage leaves the rest of the survey in time.
func (s *surveyor) listElsewhere(ctx context.Context, topic string) ([]scan.Span, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	client := s.elsewhere[topic]
	if client == nil {
		cluster, err := s.clusterOf(topic)
		if err == nil {
			client, err = conn.Connect(ctx, cluster)
		}
		if err != nil {
			return nil, err
		}
		s.elsewhere[topic] = client
	}
	reader, err := scan.Open(ctx, client, topic)
	if err != nil {
		return nil, err
	}
	return reader.Spans(ctx)
}

// clusterOf fails for a name that is read on several, since a lag is known only by its topic's name.
func (s *surveyor) clusterOf(topic string) (spec.Cluster, error) {
	var all []spec.Cluster
	for _, op := range s.plan.Ops {
		if source, isSource := op.Spec.(*plan.Source); isSource && source.Topic == topic && !source.Resumes {
			all = append(all, source.Cluster)
		}
	}
	if all = slices.CompactFunc(all, func(a, b spec.Cluster) bool { return slices.Equal(a.Servers, b.Servers) }); len(all) != 1 {
		return spec.Cluster{}, fmt.Errorf("topic %s is read on %d clusters", topic, len(all))
	}
	return all[0], nil
}
