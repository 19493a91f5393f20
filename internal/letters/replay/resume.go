package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
)

// Target is an application in which elements are resumed.
type Target struct {
	Topic   string
	Catalog resume.Catalog
	// Closed, if not nil, says why it would not read what is sent to it.
	Closed error
}

// underWay is how long an element that was resumed at a join may take to fail again, as when the application restarts.
const underWay = 5 * time.Minute

// resumes is the part of a Run that resumes elements.
type resumes struct {
	targets map[string]Target
	// groups has the letters of joins, which wait for their partners until [Run.ResumeJoined], and order their keys.
	groups map[groupKey][]prepared
	order  []groupKey
}

// groupKey is what the letters share that may be partners in a join.
type groupKey struct{ application, step, key string }

// prepared is a letter and its order.
type prepared struct {
	ended
	route string
	order resume.Order
}

// Resume sends a letter's element to the step that failed, unless the letter has been ended.
func (r *Run) Resume(ctx context.Context, l Letter, fix order.Fix) error {
	if open, err := r.isOpen(ctx, l, fix); !open {
		return err
	}
	p, err := r.prepareOrder(ctx, l, fix)
	if err != nil {
		return r.refuse(err, l)
	}
	key := r.groupOf(l, p.order.Ticket)
	if key.key == "" {
		return r.sendOrders(ctx, p)
	}
	if r.resumes.groups[key] == nil {
		r.resumes.order = append(r.resumes.order, key)
	}
	r.resumes.groups[key], r.taken[l.Key()] = append(r.resumes.groups[key], p), true
	return nil
}

func (r *Run) groupOf(l Letter, ticket resume.Ticket) groupKey {
	return groupKey{cmp.Or(r.Application, ticket.Application), l.Step, ticket.Key}
}

func (r *Run) prepareOrder(ctx context.Context, l Letter, fix order.Fix) (p prepared, err error) {
	request := order.Request{Letter: l.Letter, History: resume.History{Resumes: l.Resumed().Resumes + 1, Letter: l.Key()}, Fix: fix, Force: r.Force}
	switch request.Ticket, err = l.Ticket(); {
	case errors.Is(err, format.ErrMasked):
		return p, Refusal{MaskedInput, err}
	case err != nil:
		return p, Refusal{NoInput, err}
	case request.History.Resumes > r.MaxAttempts:
		return p, Refusal{AttemptLimit, fmt.Errorf("its element failed again after resume %d, and the limit is %d", request.History.Resumes-1, r.MaxAttempts)}
	}
	target, err := r.target(ctx, cmp.Or(r.Application, request.Ticket.Application))
	if err == nil && l.Omitted {
		request.Letter, err = r.complete(ctx, l.Letter)
	}
	if err != nil {
		return p, err
	}
	if p.route, p.order, err = request.Order(target.Catalog); err != nil {
		return p, refusalOf(err)
	}
	own, _ := target.Catalog.Find(request.Ticket.Entry)
	p.ended = ended{Letter: l, entry: entry{Action: Resumed, To: target.Topic, Attempt: request.History.Resumes, Forced: p.route != own.Route || own.Drops != ""}.with(fix)}
	return p, nil
}

func (r *Run) target(ctx context.Context, application string) (t Target, err error) {
	if application == "" {
		return t, Refusal{NoApplication, errors.New("it does not say which application it is from; give --application-id")}
	}
	t, known := r.resumes.targets[application]
	if !known {
		if t, err = r.FindTarget(ctx, r.client, application); err != nil {
			return t, err
		}
		r.resumes.targets[application] = t
	}
	if t.Closed != nil {
		return t, Refusal{NoApplication, t.Closed}
	}
	return t, nil
}

// sendOrders makes one record of the orders for one route.
func (r *Run) sendOrders(ctx context.Context, all ...prepared) error {
	var orders []resume.Order
	var ends []ended
	for _, p := range all {
		orders, ends = append(orders, p.order), append(ends, p.ended)
	}
	to, err := r.destination(ctx, all[0].entry.To)
	if err != nil {
		return err
	}
	value := &spec.Record{Timestamp: spec.NoTimestamp, Key: []byte(all[0].route), Value: resume.EncodeOrders(orders)}
	if err := to.checkSize(value); err != nil {
		return r.refuse(err, lettersOf(all)...)
	}
	record := conn.ToKgo(value, to.Name)
	record.Partition = spec.OrdersPartition
	return r.add(ctx, record, ends...)
}

// ResumeJoined sends the letters of joins that Resume has kept back, those of one key together. An element that came
// without its partner would be taken for unmatched. So it goes through all the topic's letters first, to see that none is left out.
func (r *Run) ResumeJoined(ctx context.Context) error {
	if len(r.resumes.order) == 0 {
		return nil
	}
	others := map[groupKey][]Letter{}
	for l, err := range r.All {
		if err != nil {
			return err
		}
		r.ledger.notice(l)
		ticket, err := l.Ticket()
		if key := r.groupOf(l, ticket); err == nil && !r.taken[l.Key()] && r.hasOtherSide(key, ticket.Entry) {
			others[key] = append(others[key], l)
		}
	}
	noticed := r.ledger // Sending may read the ledger anew.
	for _, key := range r.resumes.order {
		if err := r.sendGroup(ctx, r.resumes.groups[key], checkPartners(noticed, others[key])); err != nil {
			return err
		}
	}
	return nil
}

// sendGroup sends a group, unless there is a refusal.
func (r *Run) sendGroup(ctx context.Context, group []prepared, refusal error) error {
	if refusal != nil {
		return r.refuse(refusal, lettersOf(group)...)
	}
	for _, p := range group {
		if _, isEnded := r.ledger.ending(p.Letter); isEnded {
			return ErrFenced // Another run has had the id since the letter was taken.
		}
	}
	return r.sendOrders(ctx, group...)
}

func lettersOf(all []prepared) (letters []Letter) {
	for _, p := range all {
		letters = append(letters, p.Letter)
	}
	return letters
}

func (r *Run) hasOtherSide(key groupKey, entry string) bool {
	return slices.ContainsFunc(r.resumes.groups[key], func(p prepared) bool { return p.order.Ticket.Entry != entry })
}

func checkPartners(ledger *Ledger, partners []Letter) error {
	for _, l := range partners {
		switch s := ledger.Standing(l); {
		case s.State == Pending:
			return Refusal{PartnerLeftOut, fmt.Errorf("the letter %d@%d may be its partner in the join; resume both in one run, or discard that one", l.At.Partition, l.At.Offset)}
		case s.State == Resumed && time.Since(s.Time) < underWay:
			return Refusal{PartnerLeftOut, fmt.Errorf("the letter %d@%d may be its partner in the join, and was resumed less than %v ago; run this again once that has failed anew, or that time is over",
				l.At.Partition, l.At.Offset, underWay)}
		}
	}
	return nil
}
