package dofn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/compose/witness"
)

// effects is the [keyed.Effects] of a [Stateful]. It decodes what the logic has as bytes, calls the user's code, and emits.
type effects struct {
	fn  *Stateful
	out timedOutputs
	// ctx and key are those of the turn in progress.
	ctx context.Context
	key []byte
	// partner is that of the call in progress.
	partner []byte

	main, timer    lane
	right          guard.Guard
	sides          [2]side
	keys, partners *codec.Codec
	drops, parked  beam.Counter
	handBack       guard.HandBack
}

// side is how one input's elements are decoded, and their failures made.
type side struct {
	guard   *guard.Guard
	origins origins
	values  *codec.Codec
}

func (c *effects) setup(ctx context.Context) error {
	fn := c.fn
	key, err := guard.Functions.Lookup(fn.Key)
	if err != nil {
		return fn.Config.Named(err)
	}
	c.keys, c.drops = codec.NewKey(key.Out), beam.NewCounter("weir.drops", fn.Config.Name)
	if fn.Spec.Later != nil {
		c.parked = beam.NewCounter(witness.ParkedNamespace, fn.Config.Name)
		c.main.guard.HandBackTo(&c.handBack)
	}
	if err := c.setUpLane(ctx, &c.main, &fn.Config); err != nil {
		return err
	}
	c.sides[keyed.Left] = side{&c.main.guard, originsOf(&fn.Config), codec.New(key.In)}
	switch {
	case fn.Spec.Join != nil || fn.Spec.Lookup != nil:
		c.partners = codec.New(guard.Functions[fn.Config.Step].Partner)
	case fn.Timer != nil:
		return c.setUpLane(ctx, &c.timer, fn.Timer)
	}
	if fn.Right != nil {
		if err := setUpGuard(&c.right, *fn.Right); err != nil {
			return err
		}
		c.sides[keyed.Right] = side{&c.right, originsOf(fn.Right), c.partners}
	}
	return nil
}

func (c *effects) setUpLane(ctx context.Context, l *lane, config *guard.StepConfig) (err error) {
	l.config, l.fields = config, c.fn.Fields
	if l.blueprint, err = blueprintOf(config, c.fn.Spec.Own != nil || c.fn.Hosted); err != nil {
		return config.Named(err)
	}
	return l.setup(ctx, nil)
}

// open decodes an element. Whatever cannot be decoded is nil.
func (c *effects) open(e keyed.Element) (s *side, origin beam.X, in beam.T, err error) {
	s = &c.sides[e.Side&keyed.Right]
	origin, err = s.origins.decode(e.Origin)
	in, inErr := s.values.Decode("the element", e.Value)
	return s, origin, in, cmp.Or(err, inErr)
}

func (c *effects) keyOf(e keyed.Element) (beam.T, error) {
	if len(e.LongKey) > 0 {
		return c.keys.Decode("the key", e.LongKey)
	}
	return c.keys.Decode("the key", c.key)
}

func (c *effects) Call(at keyed.Time, e keyed.Element, with keyed.Argument) (bool, error) {
	_, origin, in, err := c.open(e)
	call := keyed.Call{Session: with.Session}
	switch {
	case err != nil:
	case with.Partner != nil:
		call.Partner, err = c.partners.Decode("the element's partner", with.Partner)
	case with.Session != nil:
		call.Key, err = c.keyOf(e)
	}
	c.main.guard.Again(with.Again)
	c.partner = with.Partner
	return c.run(&c.main, at, origin, in, call, err)
}

func (c *effects) Try(at keyed.Time, e keyed.Element, earlier int64, last bool) (int64, error) {
	c.handBack = guard.HandBack{Earlier: earlier, Last: last}
	_, err := c.Call(at, e, keyed.Argument{})
	return c.handBack.Attempts, err
}

func (c *effects) Parked(change int64) { c.parked.Inc(c.ctx, change) }

func (c *effects) SentAgain(e keyed.Element) bool {
	origin, _ := c.sides[keyed.Left].origins.decode(e.Origin) // One that cannot be decoded is no record.
	return SentAgain(origin)
}

func (c *effects) CallTimer(at keyed.Time, e keyed.Element, with keyed.Argument) (bool, error) {
	origin, err := c.sides[keyed.Left].origins.decode(e.Origin)
	key, keyErr := c.keyOf(e)
	if c.fn.Timer == nil {
		cause := &failure.OwnError{Type: "weir.timerError", Message: "a timer that an earlier version of the step had set has fired, and the step has no OnTimer"}
		c.out.fail(at, c.main.guard.Reject(c.ctx, origin, nil, cause))
		return false, nil
	}
	return c.run(&c.timer, at, origin, key, keyed.Call{Key: key, Session: with.Session}, cmp.Or(err, keyErr))
}

// run calls a lane, unless its arguments could not be decoded.
func (c *effects) run(l *lane, at keyed.Time, origin beam.X, in beam.T, call keyed.Call, undecodable error) (succeeded bool, stop error) {
	if undecodable != nil {
		c.out.fail(at, l.guard.Reject(c.ctx, origin, in, undecodable))
		return false, nil
	}
	var failed *failure.Record
	l.frame.Time, l.frame.Window = at, window.GlobalWindow{}
	outputs, stop := l.guard.Run(keyed.WithCall(c.ctx, call), origin, in, func(record failure.Record) { failed = new(record) })
	if call.Session != nil {
		call.Session.End()
	}
	if failed != nil {
		if pair := c.fn.Pair; pair != nil {
			failed.AmendTicket(func(t *resume.Ticket) {
				t.Entry, t.Shape = pair.Name, pair.Shape
				if !t.Masked {
					t.PartnerValue = c.partner
				}
			})
		}
		c.out.fail(at, *failed)
	}
	for i := range outputs {
		if i < len(l.frame.Times) { // An adapted DoFn may give its outputs other times.
			at = l.frame.Times[i]
		}
		c.out.emit(at, origin, outputs[i:i+1])
	}
	return failed == nil && stop == nil, stop
}

func (c *effects) Fail(at keyed.Time, e keyed.Element, cause error) error {
	s, origin, in, _ := c.open(e) // The failure shows what there is.
	return s.guard.Fail(c.ctx, origin, in, cause, func(record failure.Record) { c.out.fail(at, record) })
}

func (c *effects) Reject(at keyed.Time, e keyed.Element, cause error) {
	c.RejectLater(at, at, e, cause)
}

func (c *effects) RejectLater(at, own keyed.Time, e keyed.Element, cause error) {
	s, origin, in, _ := c.open(e)
	f := s.guard.Reject(c.ctx, origin, in, cause)
	if c.fn.Pair != nil && !c.fn.Pair.Masked {
		digest := sha256.Sum256(c.key)
		f.AmendTicket(func(t *resume.Ticket) { t.Time, t.Key = new(int64(own)), hex.EncodeToString(digest[:12]) })
	}
	c.out.fail(at, f)
}

func (c *effects) Drop() { c.drops.Inc(c.ctx, 1) }

func (c *effects) Unmatched(at keyed.Time, e keyed.Element) {
	c.out.emitters[c.fn.UnmatchedOutput(e.Side&keyed.Right)].(func(beam.EventTime, []byte, []byte))(at, e.Origin, e.Value)
}
