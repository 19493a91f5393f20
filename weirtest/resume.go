package weirtest

import (
	"slices"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/plan"
)

// letterPlace is a letter's topic, and its place among all that were written there.
type letterPlace struct {
	topic string
	index int
}

// Resume does what `weir dlq resume` does, for the dead letters of some steps in a topic, or of all if none is
// named. It leaves out those that it has resumed before. It fails the test if there is none, or if one cannot be resumed.
func (d *Driver) Resume(topic string, steps ...string) {
	d.t.Helper()
	if err := d.topics.checkOutput(topic); err != nil {
		d.t.Fatalf("weirtest: cannot resume: %v", err)
	}
	d.mustRun("Resume")
	if d.ended {
		d.t.Fatal("weirtest: cannot resume after EndInput; to close windows and go on, use AdvanceWatermark")
	}
	type message struct {
		route, key string
		orders     []resume.Order
	}
	var messages []message
	for i, r := range d.slots.Written(topic) {
		letter, err := format.Parse(&r)
		if err == nil && (d.resumed[letterPlace{topic, i}] || len(steps) > 0 && !slices.Contains(steps, letter.Step)) {
			continue
		}
		route, o, err := d.orderFor(letter, err)
		if err != nil {
			d.t.Fatalf("weirtest: cannot resume the letter of step %q in topic %q, partition %d, offset %d: %v", letter.Step, topic, r.Partition, r.Offset, err)
		}
		d.resumed[letterPlace{topic, i}] = true
		if partners := slices.IndexFunc(messages, func(m message) bool { return m.key != "" && m.key == o.Ticket.Key && m.route == route }); partners >= 0 {
			messages[partners].orders = append(messages[partners].orders, o)
		} else {
			messages = append(messages, message{route, o.Ticket.Key, []resume.Order{o}})
		}
	}
	if len(messages) == 0 {
		d.t.Fatalf("weirtest: topic %q has no letter left to resume of the steps %q", topic, steps)
	}
	for _, m := range messages {
		d.put(plan.UnboundResumeTopic, spec.Record{Partition: spec.OrdersPartition, Timestamp: d.Now().UnixMilli(), Key: []byte(m.route), Value: resume.EncodeOrders(m.orders)})
	}
}

func (d *Driver) orderFor(letter format.Letter, unparsed error) (route string, o resume.Order, err error) {
	if unparsed != nil {
		return "", o, unparsed
	}
	if letter.Omitted {
		return "", o, format.ErrOmitted
	}
	request := order.Request{Letter: letter, History: resume.History{Resumes: letter.Resumed().Resumes + 1}}
	if request.Ticket, err = letter.Ticket(); err != nil {
		return "", o, err
	}
	return request.Order(d.topics.catalog)
}
