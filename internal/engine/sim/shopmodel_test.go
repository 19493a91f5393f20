package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/kafkaio"
)

// shopInput has the table's rows at the start, whatever their times, and then items whose disorder is within the
// bound. A key's records share a partition, so their order is fixed. The table stays busy with a key that no item has.
func shopInput(seed uint64) (input []sim.Arrival) {
	r := rand.New(rand.NewPCG(seed, 2))
	keys := 2 + r.IntN(8)
	add := func(arrives int, topic string, partitions, key, at int, value []byte) {
		input = append(input, sim.Arrival{At: window.Time(arrives), Record: spec.Record{
			Topic: topic, Partition: int32(key % partitions), Timestamp: int64(at), Key: fmt.Append(nil, "k", key), Value: value,
		}})
	}
	for i := range 3 * keys {
		value := [...][]byte{nil, []byte("bad"), fmt.Append(nil, i), fmt.Append(nil, i), fmt.Append(nil, i)}[r.IntN(5)]
		add(0, "rows", 2, r.IntN(keys), r.IntN(shopEnd/50)*50, value)
	}
	// Times on a coarse grid often meet the edges of spans.
	for id, now := 1, shopDisorder; now < shopEnd; id, now = id+1, now+50*r.IntN(4) {
		at, value := now-50*r.IntN(shopDisorder/50+1), fmt.Append(nil, id)
		if r.IntN(20) == 0 {
			value = append(value, '?')
		}
		switch r.IntN(5) {
		case 0, 1:
			add(now, "left", 3, r.IntN(keys), at, value)
		case 2, 3:
			add(now, "right", 2, r.IntN(keys), at, value)
		default:
			add(now, "rows", 2, keys, at, fmt.Append(nil, id))
		}
	}
	add(shopEnd, "left", 3, 2, 2*shopEnd, []byte("end"))
	add(shopEnd, "right", 2, 1, 2*shopEnd, []byte("end"))
	return input
}

type timed struct {
	item
	at int
}

// shopModel is what the shop must make of an input, worked out with no care for time or memory.
type shopModel struct {
	outcome
	left, right, rows []timed
}

// tombstone is the id of a row that deletes its key.
const tombstone = -1

func modelOfShop(input []sim.Arrival) outcome {
	m := shopModel{outcome: outcome{}}
	lists := map[string]*[]timed{"left": &m.left, "right": &m.right, "rows": &m.rows}
	for _, a := range input {
		id, err := strconv.Atoi(string(a.Value))
		switch {
		case a.Value == nil:
			id = tombstone
		case err != nil && a.Topic == "rows":
			m.count("failures", "Table(rows) ", string(a.Value))
			continue
		case err != nil:
			m.count("failures", "Parse ", a.Topic, " ", string(a.Value))
			continue
		}
		*lists[a.Topic] = append(*lists[a.Topic], timed{item{string(a.Key), id}, int(a.Timestamp)})
	}
	var unique []timed
	for i, e := range m.left {
		if !slices.ContainsFunc(m.left[:i], func(seen timed) bool { return seen.Key == e.Key && max(seen.at-e.at, e.at-seen.at) <= shopSpan }) {
			unique = append(unique, e)
		}
	}
	m.lookUp(unique, "Sharded", "sharded")
	m.lookUp(m.right, "Broadcast", "broadcast")
	m.lookUp(m.right, "AsOf", "as of")
	m.join()
	m.sum(unique)
	m.visit()
	return m.outcome
}

func (m *shopModel) count(name string, parts ...any) {
	if m.outcome[name] == nil {
		m.outcome[name] = counts{}
	}
	m.outcome[name][fmt.Sprint(parts...)]++
}

// passes notes a failure of the step unless ok is set.
func (m *shopModel) passes(step string, e timed, ok bool) bool {
	if !ok {
		m.count("failures", step, " ", e.ID)
	}
	return ok
}

func (m *shopModel) lookUp(items []timed, step, name string) {
	for _, e := range items {
		row := timed{item{ID: tombstone}, -1}
		for _, version := range m.rows {
			if version.Key == e.Key && (step != "AsOf" || version.at <= e.at && version.at >= row.at) {
				row = version
			}
		}
		found := row.ID != tombstone
		if m.passes(step, e, (found || step != "Sharded") && e.ID%17 != 0) {
			m.count(name, e.ID, max(row.ID, 0), found)
		}
	}
}

func (m *shopModel) join() {
	matched := map[int]bool{}
	for _, l := range m.left {
		for _, r := range m.right {
			if l.Key == r.Key && r.at-l.at >= shopEarliest && r.at-l.at <= shopLatest {
				matched[l.ID], matched[r.ID] = true, true
				if m.passes("Join", l, (l.ID+r.ID)%11 != 0) {
					m.count("pairs", l.ID, r.ID)
				}
			}
		}
	}
	for _, e := range slices.Concat(m.left, m.right) {
		if !matched[e.ID] {
			m.count("unmatched", e.ID)
		}
	}
}

// windowOf is an element's key and the end of its window.
func windowOf(e timed) timed { return timed{item{Key: e.Key}, (e.at/shopWindow + 1) * shopWindow} }

func (m *shopModel) sum(items []timed) {
	sums := map[timed]int{}
	for _, e := range items {
		if m.passes("Sum", e, e.ID%13 != 0) {
			sums[windowOf(e)] += e.ID
		}
	}
	for w, sum := range sums {
		m.count("sums", w.Key, " ", w.at, sum)
	}
}

func (m *shopModel) visit() {
	earlier, windows := map[string][]timed{}, map[timed]int{}
	for _, e := range m.left {
		if !m.passes("Visits", e, e.ID%7 != 0) {
			continue
		}
		last, recent := 0, 0
		for _, seen := range earlier[e.Key] {
			if e.at <= seen.at+shopTTL {
				last, recent = earlier[e.Key][len(earlier[e.Key])-1].ID, recent+1
			}
		}
		m.count("visits", e.ID, " after ", last, " of ", recent)
		earlier[e.Key] = append(earlier[e.Key], e)
		windows[windowOf(e)]++
	}
	for w, count := range windows {
		m.count("visits", w.Key, " had ", count, " until ", w.at)
	}
}

// shown leaves out the topics, and the counters of drops and failures. Those of the runner stay, since it must drop nothing.
func shown(o outcome) outcome {
	for name := range o {
		if strings.HasPrefix(name, "topic ") || name == "weir.drops" || name == "weir.failures" {
			delete(o, name)
		}
	}
	return o
}

func TestStepsWithStateAgreeWithAModelUnderCrashesAndReordering(t *testing.T) {
	endless, bounded := planned(t, shop()), planned(t, shop(kafkaio.StopAtEnd()))
	ran, seen := 0, map[string]int{}
	eachSeed(t, 40, func(t *testing.T, seed uint64) {
		job := sim.Config{Plan: endless, Input: shopInput(seed)}
		if seed%4 >= 2 {
			job.Plan = bounded
			for i := range job.Input {
				job.Input[i].At = 0
			}
		}
		want := modelOfShop(job.Input)
		want.mustBe(t, shown(undisturbed(t, job)))
		c, got := disturb(t, job, seed)
		want.mustBe(t, shown(got))
		wantOnlyRowsStored(t, c)
		ran++
		for name, values := range want {
			seen[name] += len(values)
		}
	})
	t.Logf("%d seeds had these results: %v", ran, seen)
	if ran >= 10 && len(seen) != 8 {
		t.Error("want some of each of the shop's 8 results")
	}
}

// wantOnlyRowsStored fails if the watermark has not freed all state and timers but the table's.
func wantOnlyRowsStored(t *testing.T, c *sim.Cluster) {
	t.Helper()
	for _, op := range c.Config.Plan.Ops {
		if step, _, _ := strings.Cut(op.Name, "/"); step == "Sharded" || step == "Broadcast" || step == "AsOf" {
			continue
		}
		id := string([]byte{byte(op.ID >> 24), byte(op.ID >> 16), byte(op.ID >> 8), byte(op.ID)})
		for slot := range c.Config.Slots {
			for key := range c.State(slot) {
				if strings.ContainsAny(key[:1], "uUTtG") && strings.HasPrefix(key[1:], id) {
					t.Fatalf("%s still stores %q in slot %d", op.Name, key, slot)
				}
			}
		}
	}
}
