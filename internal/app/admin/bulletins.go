package admin

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/wire"
)

// StatusTopic is the topic through which the copies tell each other how they are. Users have topics called orders-status.
func StatusTopic(id string) string { return id + "-weir-status" }

// statusSettings keep little, since only the last bulletins are ever read.
var statusSettings = map[string]string{
	"cleanup.policy": "delete", "retention.ms": strconv.FormatInt(time.Hour.Milliseconds(), 10),
	"segment.ms": strconv.FormatInt(4*time.Hour.Milliseconds(), 10), "segment.bytes": stateSettings["segment.bytes"],
}

// InstanceOf tells an application from an earlier one of its name, by its state topic.
func InstanceOf(state conn.Topic) string { return hex.EncodeToString(state.ID[:]) }

// EnsureStatusTopic finds or creates the status topic, and returns the offsets that have the last bulletins about so many slots.
func EnsureStatusTopic(ctx context.Context, client *kgo.Client, id string, replicationFactor, slots int) (scan.Span, error) {
	if _, err := (newTopic{StatusTopic(id), 1, replicationFactor, statusSettings, statusDispensables}).ensure(ctx, client); err != nil {
		return scan.Span{}, err
	}
	reader, err := scan.Await(ctx, client, StatusTopic(id))
	if err != nil {
		return scan.Span{}, err
	}
	spans, err := reader.Spans(ctx)
	if err != nil {
		return scan.Span{}, err
	}
	return lastBulletins(spans[0], slots), nil
}

// lastBulletins has room for two rounds of every slot and of many copies.
func lastBulletins(all scan.Span, slots int) scan.Span {
	return scan.Span{Start: max(all.End-int64(2*slots+512), all.Start), End: all.End}
}

// Copy is what one run of a copy has last said, and when by its own clock.
type Copy struct {
	wire.CopyNews
	At time.Time
}

// ReadCopies returns those that have lately spoken, in that order. Its error says why they are not known.
func (s Status) ReadCopies(ctx context.Context, client *kgo.Client, id string) ([]Copy, error) {
	t, err := findTopic(ctx, client, StatusTopic(id))
	if err != nil {
		return nil, err
	} else if t == nil {
		return nil, fmt.Errorf("there is no topic %s", StatusTopic(id))
	}
	latest := map[string]Copy{}
	for span := lastBulletins(t.spans[0], len(s.Slots)); span.Start < span.End; {
		records, beyond, err := t.reader.Head(ctx, 0, span)
		if err != nil {
			return nil, err
		} else if len(records) == 0 {
			break
		}
		for _, r := range records {
			if b, ok := wire.ParseBulletin(r.Value); ok && b.Copy != nil && b.State == s.instance {
				latest[b.From] = Copy{*b.Copy, r.Timestamp}
			}
		}
		span.Start = span.End - beyond
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b Copy) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Name, b.Name)) }), nil
}
