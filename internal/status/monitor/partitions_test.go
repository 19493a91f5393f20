package monitor

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

func TestAHoldNamesTheTrueCauseAndAllPartitionsThatShareIt(t *testing.T) {
	type partitions = []wire.PartitionProgress
	const never = window.MinTime
	for _, c := range []struct {
		want string
		// Partition 0 of the orders gets a record in every second if fed is set, and a later time with it if moves is.
		fed, moves      bool
		orders, refunds partitions
	}{
		{"partition 0 of topic orders is being read", true, true,
			partitions{{Watermark: 500}, {Number: 1, Watermark: 100, Idle: true}}, partitions{{Watermark: 100, Idle: true}}},
		{"partition 0 of topic orders is being read, but its event times come no further", true, false,
			partitions{{Watermark: 500}, {Number: 1, Watermark: 500, Idle: true}}, nil},
		{"partitions 0 to 2 of topic orders and partition 0 of topic refunds have had no newer record", false, false,
			partitions{{Watermark: 500, Idle: true}, {Number: 1, Watermark: 500, Idle: true, Last: wire.NoRecord}, {Number: 2, Watermark: 500, Idle: true}},
			partitions{{Watermark: 500, Idle: true}}},
		{"partition 1 of topic orders has given no record with an event time; partitions 2 and 4 of topic orders have given no record yet", true, true,
			partitions{{Watermark: 500}, {Number: 1, Watermark: never, Last: wire.UntimedRecord}, {Number: 2, Watermark: never, Last: wire.NoRecord}, {Number: 4, Watermark: never, Last: wire.NoRecord}}, nil},
		{"partitions 1 and 2 of topic orders have had no newer record, and are not yet idle", true, true,
			partitions{{Watermark: 500}, {Number: 1, Watermark: 100}, {Number: 2, Watermark: 200}, {Number: 3, Watermark: 100, Idle: true}}, nil},
		{"partition 0 of topic refunds has last given a stray time, which no watermark follows", true, true,
			partitions{{Watermark: 500}}, partitions{{Watermark: 100, Last: wire.StrayRecord}}},
	} {
		m := newMerged(t, true)
		for range 8 {
			c.orders = slices.Clone(c.orders)
			if c.fed {
				c.orders[0].Position++
			}
			if c.moves {
				c.orders[0].Watermark++
				for i := range c.orders { // Idle partitions follow a little behind.
					if c.orders[i].Idle && c.want == "partition 0 of topic orders is being read" {
						c.orders[i].Watermark++
						c.refunds = partitions{{Watermark: c.orders[i].Watermark, Idle: true}}
					}
				}
			}
			m.read(c.orders, c.refunds)
			m.pass(1, 0)
		}
		m.surveyOwners("", "", "", "here")
		m.kafka.survey.Sources = []SurveyedSource{{Source: Source{Topic: "orders", Slot: 3, Lag: new(int64)}}}
		if got := m.Status(m.now).Steps[2].Held.Reason; got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
