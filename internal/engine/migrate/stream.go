package migrate

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// stream converts whole elements, with their windows.
type stream struct {
	windows element.WindowCoder
	was     *schema.Type
	// coder is the new one, whose keys are the old one's. It is nil if the elements are dropped.
	coder *element.Coder
	// body converts an element's value, values those of a large group, and pane a side input's whole pane.
	body, values, pane *schema.Converter
	// asRead is set if the elements are Kafka records that have passed no step and no shuffle.
	asRead bool

	parsed element.Windowed
}

func isAsRead(s *plan.Stream) bool {
	switch spec := s.From.Spec.(type) {
	case *plan.Source:
		return !spec.Resumes
	case *plan.SideInputs:
		return isAsRead(s.From.Inputs[0])
	case *plan.Flatten:
		return !slices.ContainsFunc(s.From.Inputs, func(in *plan.Stream) bool { return !isAsRead(in) })
	}
	return false
}

// record is for elements that are as they were read.
func (s *stream) record(elem []byte) (record spec.Record, _ error) {
	if err := s.windows.Parse(elem, &s.parsed); err != nil {
		return record, err
	}
	encoded, _, err := element.CutPrefixed(s.parsed.Body)
	err = cmp.Or(err, record.Parse(encoded))
	return record, err
}

// key is for elements that are pairs.
func (s *stream) key(elem []byte) ([]byte, error) {
	if err := s.windows.Parse(elem, &s.parsed); err != nil {
		return nil, err
	}
	key, _, err := s.coder.Parts[0].Split(s.parsed.Body)
	return key, err
}

// convert returns elem itself if that stays as it is.
func (s *stream) convert(elem []byte) ([]byte, error) {
	converter := s.body
	if s.pane != nil {
		converter = s.pane
	}
	if converter == nil {
		return elem, nil
	}
	if err := s.windows.Parse(elem, &s.parsed); err != nil {
		return nil, err
	}
	header := len(elem) - len(s.parsed.Body)
	return converter.Whole(elem[:header:header], s.parsed.Body)
}

// group takes apart an element that is a large group, whose values are a bag in the state. It returns a nil head for any other.
func (s *stream) group(elem []byte) (head []byte, values wire.Bag, err error) {
	if !isGroups(s.was) {
		return nil, values, nil
	}
	if err := s.windows.Parse(elem, &s.parsed); err != nil {
		return nil, values, err
	}
	var iterable []byte
	if s.coder != nil {
		_, iterable, err = s.coder.Parts[0].Split(s.parsed.Body)
	} else {
		_, iterable, err = s.was.Parts[0].Cut(s.parsed.Body)
	}
	token, isToken := element.Token(iterable)
	if err != nil || !isToken {
		return nil, values, err
	}
	values, err = wire.ParseBag(token)
	size := len(elem) - len(iterable)
	return elem[:size:size], values, err
}

// carry converts an element for a slot, and copies its values there if it is a large group. It returns those as they were and as they are.
func (r *rewrite) carry(s *stream, elem []byte, to int) (_ []byte, old, copied wire.Bag, err error) {
	head, old, err := s.group(elem)
	if head == nil || err != nil {
		if err == nil {
			elem, err = s.convert(elem)
		}
		return elem, old, copied, err
	}
	copied, err = r.copyBag(old, s.values, to)
	return element.AppendToken(head, copied.Append(nil)), old, copied, err
}
