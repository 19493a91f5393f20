package sim_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kafkaio"
)

// orderInput has a table that is complete from the start, and two streams that are never late.
func orderInput() (all []sim.Arrival) {
	add := func(at int, topic string, partition int, key string, id int, eventTime int) {
		record := spec.Record{Topic: topic, Partition: int32(partition), Timestamp: int64(eventTime), Key: []byte(key), Value: []byte(strconv.Itoa(id))}
		all = append(all, sim.Arrival{At: window.Time(at), Record: record})
	}
	for i, key := range []string{"a", "b", "d"} {
		add(0, "rows", i%2, key, 200+4*i+1, 0)
	}
	for i := range 40 {
		at := 1000 + 120*i
		add(at, []string{"left", "right"}[i%2], i/2%2, string(rune('a'+i*i/3%4)), i+1, at-i*37%shopDisorder)
	}
	for i, topic := range []string{"left", "right"} {
		add(shopEnd, topic, 0, "z", 101+i, 60_000)
	}
	return all
}

// ordersFor allows all that differs among the builds, as flags that are left in place would.
func ordersFor(to int) migrate.Orders {
	orders := migrate.Orders{Drop: []string{"order1.Note", "sim_test.order1.At", "line1.Tags"}, Rename: []string{"order3.ID=Number"}}
	for _, from := range builds {
		for i, step := range from.steps {
			orders.Rename = append(orders.Rename, step+"="+builds[to].steps[i])
		}
	}
	return orders
}

func TestChangedTypesSurviveCrashesAndReordering(t *testing.T) {
	var plans []*plan.Plan
	for _, b := range builds {
		plans = append(plans, planned(t, b.pipeline))
	}
	// The second deploy is a rollback.
	deploys, converted := []int{0, 1, 0, 2}, 0
	job := sim.Config{Plan: plans[0], Input: orderInput(), Budget: 100 << 10, Deploys: func(c *sim.Cluster, r *rand.Rand) sim.Change {
		next, slots := deploys[min(c.Migrations+1, len(deploys)-1)], c.Config.Slots
		if r.IntN(2) == 0 {
			slots = 1 + r.IntN(4)
		}
		return sim.Change{Plan: plans[next], Slots: slots, Orders: ordersFor(next)}
	}}
	survives(t, job, 12, map[string]counts{"weir.runner": {}}, func(t *testing.T, c *sim.Cluster) {
		if c.Config.Plan == plans[2] {
			converted++
		}
		for slot := range c.Config.Slots {
			for key := range c.State(slot) {
				if strings.ContainsAny(key[:1], "bp") {
					t.Fatalf("slot %d still stores %q", slot, key)
				}
			}
		}
	})
	if converted == 0 {
		t.Error("no seed has got to the last build")
	}
}

// stragglers is a stream of which every third record is three windows behind.
func stragglers() (all []sim.Arrival) {
	for i := range 120 {
		at, value := 1000+50*i, fmt.Sprintf("%c%d", 'a'+i%7, i)
		if i%3 == 2 {
			all = append(all, arrival(at, max(at-600, 0), i%2, value+"late"))
		} else {
			all = append(all, arrival(at, at, i%2, value))
		}
	}
	return append(all, arrival(7000, 60_000, 0, "z"))
}

// Whether a straggler is in time depends on the run. But its window must not fire again, and no other record may become late.
func TestARescaleMovesNoWatermarkBackOrOnThroughCrashesAndReordering(t *testing.T) {
	job := sim.Config{Input: stragglers(), Deploys: rescaling, Plan: planned(t, func(s beam.Scope) {
		values := beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, "in", kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour)))
		groups := beam.GroupByKey(s, beam.ParDo(s, byFirstLetter, beam.WindowInto(s, beamwindow.NewFixedWindows(200*time.Millisecond), values)))
		see(s, "groups", beam.ParDo(s, describeWindow, groups))
	})}
	eachSeed(t, 150, func(t *testing.T, seed uint64) {
		_, got := disturb(t, job, seed)
		fired, values := counts{}, counts{}
		for text, times := range got["groups"] {
			group, members, _ := strings.Cut(text, ": ")
			if fired[group] += times; fired[group] > 1 {
				t.Fatalf("the group %s has fired again, with %s", group, members)
			}
			for value := range strings.FieldsSeq(members) {
				values[value]++
			}
		}
		for _, a := range job.Input[:len(job.Input)-1] {
			if value := string(a.Value); values[value] > 1 || values[value] == 0 && !strings.HasSuffix(value, "late") {
				t.Fatalf("%s is in %d groups", value, values[value])
			}
		}
	})
}

func describeWindow(w beam.Window, key string, next func(*string) bool) string {
	return fmt.Sprint(key, w.MaxTimestamp(), ": ", sorted(next))
}

func init() { beam.RegisterFunction(describeWindow) }

const tableRows = 16

// stoppedWithRowsInBacklogs loads the table "old", and returns the job as it was when each step first had a backlog.
func stoppedWithRowsInBacklogs(t *testing.T, p *plan.Plan) map[string]sim.Snapshot {
	stopped := map[string]sim.Snapshot{}
	for seed := range uint64(30) {
		c := sim.New(sim.Config{Plan: p, Harness: inProcess, Slots: 1, Slow: true, Seed: seed, Input: []sim.Arrival{}, OnCommit: func(c *sim.Cluster) {
			backlogs, _ := backlogsOf(t, c, 0)
			for _, b := range backlogs.Stages {
				if _, has := stopped[b.Step]; !has {
					stopped[b.Step] = c.Snapshot()
				}
			}
		}})
		c.Topic("in", 1)
		for i := range tableRows {
			c.Topic("old", 1).Append(0, spec.Record{Key: []byte{byte(i)}, Value: []byte("7")})
		}
		_, err := c.Run(t.Context(), 1, 0)
		must(t, err)
	}
	if steps := slices.Sorted(maps.Keys(stopped)); len(steps) != 2 {
		t.Fatalf("the steps %q have had a backlog, want the table's and the lookup", steps)
	}
	return stopped
}

func TestTheRowsOfADroppedTableGoAlsoFromEveryBacklog(t *testing.T) {
	lookingUpIn := func(topic string) *plan.Plan {
		return planned(t, func(s beam.Scope) {
			items := weir.Apply(weir.Of[kafkaio.Record](s, kafkaio.Read(s, nowhere, "in")), "Parse", parseItem)
			see(s, "out", weir.Apply(items, "LookUp", leftLookup(kafkaio.Table(s, nowhere, topic, parseRow))).Result().Output)
		})
	}
	old, replaced := lookingUpIn("old"), lookingUpIn("new")
	for step, snapshot := range stoppedWithRowsInBacklogs(t, old) {
		c, err := sim.Resume(sim.Config{Plan: old, Harness: inProcess, Input: []sim.Arrival{}}, snapshot)
		must(t, err)
		c.Topic("new", 1)
		for i := range tableRows {
			c.Topic("in", 1).Append(0, spec.Record{Key: []byte{byte(i)}, Value: []byte("1")})
		}
		followAdvice(t, c, sim.Change{Plan: replaced, Slots: 1})
		result, err := c.Run(t.Context(), 1, 0)
		must(t, err)
		outcome{step: counts{"1 0 false": tableRows}}.mustBe(t, outcome{step: seen(result, "out")})
	}
}

func TestTheBacklogOfATableThatIsReadAgainIsDropped(t *testing.T) {
	lookingUp := func(names ...string) *plan.Plan {
		return planned(t, func(s beam.Scope) {
			items := weir.Apply(weir.Of[kafkaio.Record](s, kafkaio.Read(s, nowhere, "in")), "Parse", parseItem)
			table := kafkaio.Table(s, nowhere, "old", parseRow)
			for _, name := range names {
				see(s, name, weir.Apply(items, name, leftLookup(table)).Result().Output)
			}
		})
	}
	old := lookingUp("First")
	for step, snapshot := range stoppedWithRowsInBacklogs(t, old) {
		c, err := sim.Resume(sim.Config{Plan: old, Harness: inProcess, Input: []sim.Arrival{}}, snapshot)
		must(t, err)
		for i := range tableRows { // The topic no longer has these keys, so only a backlog could give them.
			c.Topic("old", 1).Partitions[0][i].Key = []byte("other")
			c.Topic("in", 1).Append(0, spec.Record{Key: []byte{byte(i)}, Value: []byte("1")})
		}
		followAdvice(t, c, sim.Change{Plan: lookingUp("First", "Second"), Slots: 1})
		result, err := c.Run(t.Context(), 1, 0)
		must(t, err)
		none := counts{"1 0 false": tableRows}
		outcome{step: none, "Second": none}.mustBe(t, outcome{step: seen(result, "First"), "Second": seen(result, "Second")})
	}
}
