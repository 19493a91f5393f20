// Package order makes of a dead letter what a pipeline needs to resume its element. It has no Kafka client.
package order

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
)

// Each error of [Request.Order] wraps one of these, unless it is that of a [Framer] which cannot reach its registry.
var (
	ErrStepGone     = errors.New("its step is gone")
	ErrInputChanged = errors.New("its step's input has changed")
	ErrMayVanish    = errors.New("it might vanish")
	ErrBadFix       = errors.New("the correction does not apply")
)

// longestInputText bounds what an order has only for the case that a deploy overtakes it.
const longestInputText = 4 << 10

// Fix is a person's correction of a letter. The zero value changes nothing.
type Fix struct {
	// Value is for whatever is sent: the origin's value in a replay, and the step's input when it is resumed.
	Value *[]byte
	// Source is the origin with another key, value or headers.
	Source *spec.Record
	// Input is the step's input as a failure shows it.
	Input *string

	// KeyJSON and ValueJSON go with Source, and replace those parts of it through the Framer. The digest
	// is of them and not of the bytes, in which the entries of a map may have any order.
	KeyJSON, ValueJSON string `json:",omitempty"`
	// Framed is set if the Framer encodes Value with a schema, which makes it another correction than the same text as it is.
	Framed bool `json:",omitempty"`
	// Framer, if not nil, also makes a record's value of Value. It is set only with a correction.
	Framer Framer `json:"-"`
}

// Framer encodes JSON with the schema and the framing that a record's key or value has. If the JSON does not fit, its error wraps [ErrBadFix].
type Framer interface {
	Key(r *spec.Record, text []byte) ([]byte, error)
	Value(r *spec.Record, text []byte) ([]byte, error)
}

// Changes reports whether there is anything to correct.
func (f Fix) Changes() bool { return f != Fix{} }

// Digest tells corrections apart. It is empty for none.
func (f Fix) Digest() string {
	if !f.Changes() {
		return ""
	}
	text, _ := json.Marshal(f) // It has only bytes, strings and numbers.
	digest := sha256.Sum256(text)
	return hex.EncodeToString(digest[:8])
}

// OnSource returns the letter with a corrected origin, which it must have whole.
func (f Fix) OnSource(l format.Letter) (format.Letter, error) {
	if f.Input != nil {
		return l, fmt.Errorf("%w: input_element was edited, and what is sent is the source record; edit origin_element", ErrBadFix)
	}
	source := *l.Source
	if f.Source != nil {
		source.Key, source.Value, source.Headers = f.Source.Key, f.Source.Value, f.Source.Headers
	}
	l.Source = &source
	return l, f.onRecord(&source)
}

func (f Fix) onRecord(r *spec.Record) (err error) {
	if f.KeyJSON != "" {
		if r.Key, err = f.Framer.Key(r, []byte(f.KeyJSON)); err != nil {
			return err
		}
	}
	switch {
	case f.ValueJSON != "":
		r.Value, err = f.Framer.Value(r, []byte(f.ValueJSON))
	case f.Value != nil && f.Framer != nil:
		r.Value, err = f.Framer.Value(r, *f.Value)
	case f.Value != nil:
		r.Value = *f.Value
	}
	return err
}

// Request is a letter to be resumed.
type Request struct {
	// Letter must have its origin whole, if it has one.
	Letter format.Letter
	Ticket resume.Ticket
	// History is what the element will have.
	History resume.History
	Fix     Fix
	// Force takes the element past its step if that is a dedupe, and sends it even if it might vanish.
	Force bool
}

// Order returns the order for the program that has a catalog, and its route.
func (r Request) Order(catalog resume.Catalog) (route string, o resume.Order, err error) {
	entry, ok := catalog.Find(r.Ticket.Entry)
	if !ok {
		return "", o, fmt.Errorf("%w: the application now has no resumable step %q", ErrStepGone, r.Ticket.Entry)
	}
	if entry.Drops != "" && !r.Force {
		return "", o, fmt.Errorf("%w: it would reach %q, which is no step of a chain and drops it if its window has closed; "+
			"assign those windows with the chain's WindowInto, or take the risk with --force", ErrMayVanish, entry.Drops)
	}
	route = entry.Route
	if r.Force && entry.Past != "" {
		route = entry.Past
	}
	o = resume.Order{Step: r.Letter.Step, Ticket: r.Ticket}
	if len(r.Letter.Input) <= longestInputText {
		o.Input = r.Letter.Input
	}
	o.Ticket.Shape, o.Ticket.History = entry.Shape, r.History
	switch was := r.Ticket.Shape; {
	case entry.Tracked && r.Letter.Source == nil:
		return "", o, fmt.Errorf("%w: it now has an origin, and the letter has none", ErrInputChanged)
	case was.First != entry.First:
		return "", o, fmt.Errorf("%w: the source record was its input and is not now, or the other way round; replay the letter", ErrInputChanged)
	case entry.First:
		r.Letter, err = r.Fix.OnSource(r.Letter)
		o.Ticket.Value = encodeRecord(r.Letter.ResumedSource(resume.History{}))
	default:
		err = r.storedInput(&o, entry)
	}
	if entry.Tracked {
		o.Origin = r.Letter.ResumedSource(r.History).Append(nil)
	}
	return route, o, err
}

// storedInput gives an order the ticket's input in the entry's present shape, and the correction.
func (r Request) storedInput(o *resume.Order, entry resume.Entry) (err error) {
	if r.Fix.Source != nil {
		return fmt.Errorf("%w: the source record was edited, and step %q goes on from its own input; edit input_element, or replay the letter", ErrBadFix, r.Letter.Step)
	}
	if o.Ticket.Value, err = convert(r.Ticket.Value, r.Ticket.Input, entry.Input); err != nil {
		return err
	}
	if o.Ticket.PartnerValue, err = convert(r.Ticket.PartnerValue, r.Ticket.Partner, entry.Partner); err != nil {
		return err
	}
	switch {
	case r.Fix.Value != nil && entry.Form == resume.AsRecord:
		o.Ticket.Value, err = r.Fix.onEncoded(o.Ticket.Value)
		o.Ticket.Fix = nil
		return err
	case r.Fix.Value != nil:
		o.Ticket.Fix = r.Fix.Value
	case r.Fix.Input != nil:
		o.Ticket.Fix = new([]byte(*r.Fix.Input))
	}
	if fix := o.Ticket.Fix; fix != nil && entry.Form != resume.AsText {
		if err := json.Unmarshal(*fix, new(json.RawMessage)); err != nil {
			return fmt.Errorf("%w: the input of step %q is written as JSON: %w", ErrBadFix, r.Letter.Step, err)
		}
	}
	return nil
}

func encodeRecord(r *spec.Record) []byte { return element.AppendPrefixed(nil, r.Append(nil)) }

func (f Fix) onEncoded(encoded []byte) ([]byte, error) {
	var r spec.Record
	body, _, err := element.CutPrefixed(encoded)
	if err == nil {
		err = r.Parse(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the stored record is damaged: %w", ErrInputChanged, err)
	}
	err = f.onRecord(&r)
	return encodeRecord(&r), err
}

// convert is a migration of one value, with no flags: a field may be new, moved or wider, and none may be lost.
func convert(value []byte, was, now string) ([]byte, error) {
	from, to := schema.Parse(was), schema.Parse(now)
	converter, differences, ok := schema.Compare(from, to, "the input", noRules{})
	if !ok {
		return nil, fmt.Errorf("%w: it was %s and is now %s", ErrInputChanged, from.Short(noRules{}), to.Short(noRules{}))
	}
	for _, d := range differences {
		if d.Field != "" {
			return nil, fmt.Errorf("%w: %s, and its value would be lost; replay the letter", ErrInputChanged, d.Text)
		}
	}
	converted, err := converter.Whole(nil, value)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInputChanged, err)
	}
	return converted, nil
}

type noRules struct{}

func (noRules) NameOf(string) string       { return "" }
func (noRules) NewName(_, _ string) string { return "" }
func (noRules) Drops(_, _ string) bool     { return false }
func (noRules) Exact() bool                { return true }
