package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/wire"
)

// Stuck is an element that a slot of a stopped application has failed or died at.
type Stuck struct {
	Slot int
	// Step and Name are as the application's error or log has them.
	Step, Name string
	// Skipped is set if the next start is already to pass it.
	Skipped bool
	wire.StuckElement

	deaths wire.Deaths
	// end is where the slot's changelog ended when that was read.
	end int64
}

// FindStuck returns the stuck elements of an application, by slot. It refuses one that is running.
func FindStuck(ctx context.Context, client *kgo.Client, id string) ([]Stuck, error) {
	inv, err := takeInventory(ctx, client, id)
	switch {
	case err != nil:
		return nil, err
	case inv.state == nil:
		return nil, fmt.Errorf("there is no application %s on these brokers: it has never run here, or it was reset; check --application-id", id)
	case len(inv.group.members) > 0 && inv.group.checkOurs() == nil:
		return nil, liveError(id, inv.group.members)
	case !inv.group.usedByWeir():
		if err := inv.checkOurs(ctx); err != nil {
			return nil, err
		}
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, inv.state.Name)
	if err = errors.Join(err, ends.Error()); err != nil {
		return nil, conn.TopicError("finding the offsets of", inv.state.Name, err)
	}
	var all []Stuck
	for slot, span := range inv.state.spans {
		if end, _ := ends.Lookup(inv.state.Name, int32(slot)); end.Offset > span.End {
			return nil, fmt.Errorf("slot %d has a transaction that a process left open when it died; run the command again once that has timed out, in about 20 s by default", slot)
		}
		stuck, err := findStuck(ctx, &changelog{topic: inv.state.reader, slot: int32(slot), unread: span, wanted: wire.IsDeathKey})
		if err != nil {
			return nil, fmt.Errorf("slot %d: %w", slot, err)
		}
		if stuck != nil {
			stuck.Slot, stuck.end = slot, span.End
			all = append(all, *stuck)
		}
	}
	return all, nil
}

func findStuck(ctx context.Context, log *changelog) (*Stuck, error) {
	value, err := log.latest(ctx, wire.DeathsKey)
	if err != nil {
		return nil, err
	}
	deaths, err := wire.ParseDeathEntry[wire.Deaths](value)
	if err != nil {
		return nil, err
	}
	if deaths.Owner != "" {
		deaths.Bury()
	}
	i := slices.IndexFunc(deaths.Accused, func(a wire.Accused) bool { return a.Stuck })
	if i < 0 {
		return nil, nil
	}
	accused := deaths.Accused[i]
	if accused.Skip {
		if done, err := hasSkipped(ctx, log, accused.ID); done || err != nil {
			return nil, err
		}
	}
	var whole []byte
	for part := range deaths.StuckParts {
		if value, err = log.latest(ctx, wire.StuckPartKey(part)); err != nil {
			return nil, err
		}
		whole = append(whole, value...)
	}
	element, err := wire.ParseDeathEntry[wire.StuckElement](whole)
	if err != nil || element.ID != accused.ID {
		return nil, errors.Join(errors.New("its stuck element was not stored whole; start the application once more"), err)
	}
	return &Stuck{Step: accused.Step, Name: accused.Name, Skipped: accused.Skip, StuckElement: element, deaths: deaths}, nil
}

func hasSkipped(ctx context.Context, log *changelog, id uint64) (bool, error) {
	value, err := log.latest(ctx, wire.VerdictsKey)
	if err != nil {
		return false, err
	}
	verdicts, err := wire.ParseDeathEntry[wire.Verdicts](value)
	return slices.Contains(verdicts.Skipped, id), err
}

// Skip has the application's next start pass the element. The client must send each record to the partition that it names.
// A person may have taken long to decide, so it first checks that nothing has changed.
func (s Stuck) Skip(ctx context.Context, client *kgo.Client, id string) error {
	now, err := FindStuck(ctx, client, id)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(now, func(other Stuck) bool { return other.Slot == s.Slot && other.end == s.end }) {
		return fmt.Errorf("application %s has run since the element was shown; run the command again", id)
	}
	deaths := s.deaths
	deaths.Accused = slices.Clone(deaths.Accused)
	for i, a := range deaths.Accused {
		deaths.Accused[i].Skip = a.Skip || a.ID == s.ID
	}
	record := &kgo.Record{Topic: StateTopic(id), Partition: int32(s.Slot), Key: []byte(wire.DeathsKey), Value: wire.AppendChange(nil, wire.EncodeDeathEntry(deaths))}
	if err := client.ProduceSync(ctx, record).FirstErr(); err != nil {
		return conn.TopicError("writing to", record.Topic, err)
	}
	return nil
}
