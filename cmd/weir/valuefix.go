package main

import (
	"cmp"
	"context"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/schemas/codec"
)

// valueFix returns the correction that the content of --value-file makes of a letter.
func (e *ending) valueFix(ctx context.Context, r *reading, l replay.Letter, value []byte) order.Fix {
	fix := order.Fix{Value: &value}
	switch {
	case e.fixes.binary:
	case r.viewer == nil:
		fix.Framer = &unframed{func() {
			r.notef("warning: the value of %s seems to have a schema, and is replaced by plain text; "+
				"to encode that add --schema-registry, or add --binary if it is meant", letterID(l.At))
		}}
	default:
		fix.Framer, fix.Framed = &framer{ctx, r.viewer}, e.sendsRecord(ctx, r, l)
	}
	return fix
}

// sendsRecord is false for a step's input that is known to be no Kafka record, and so is sent the same with a registry and without.
func (e *ending) sendsRecord(ctx context.Context, r *reading, l replay.Letter) bool {
	ticket, err := l.Ticket()
	if e.action != replay.Resumed || err != nil || ticket.First {
		return true
	}
	target, _ := findTarget(ctx, r.client, cmp.Or(e.config.Application, ticket.Application)) // The run asks again, and reports what goes wrong.
	entry, found := target.Catalog.Find(ticket.Entry)
	return !found || entry.Form == resume.AsRecord
}

// unframed is the order.Framer of a run with no registry. It is the one that sees the record whose value is replaced, which the letter may lack.
type unframed struct{ warn func() }

func (*unframed) Key(_ *spec.Record, text []byte) ([]byte, error) { return text, nil }

func (u *unframed) Value(r *spec.Record, text []byte) ([]byte, error) {
	if codec.LooksFramed(encodedPart(r, codec.Value)) {
		u.warn()
	}
	return text, nil
}
