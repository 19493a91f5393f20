package gosdk

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// This file says to people which element a call has.

// Name implements bundle.Namer.
func (h InProcess) Name(stage *plan.Stage, start []byte) string {
	p, err := h.newProcessor(stage)
	if err != nil || stage.Splittable {
		return ""
	}
	return p.nameInput(start)
}

// nameInput names an input by its place in Kafka or by its key. It may have only the element's start.
func (p *processor) nameInput(start []byte) (name string) {
	var parsed element.Windowed
	if p.stage.Input.Windows.Parse(start, &parsed) != nil {
		return ""
	}
	codec, rest := newWindowedCodec(p.inputCoder), parsed.Body
	if p.readsRecords {
		return nameRecord(rest)
	}
	if codec.value == nil || p.hidesKeys {
		return ""
	}
	_ = attempt(func() error { // Without a key, the name stays empty.
		key, rest, err := codec.key.read(rest)
		if err != nil {
			return err
		}
		name = "an element of the key " + quote(textOf(key))
		if _, isRecord := codec.value.(*recordCodec); isRecord && !p.readsGroups() && nameRecord(rest) != "" {
			name += ", which is " + nameRecord(rest)
		}
		return nil
	})
	return name
}

func (p *processor) readsGroups() bool { return coder.IsCoGBK(coder.SkipW(p.inputCoder)) }

// nameRecord takes the start of an encoded record, with its length before it.
func nameRecord(start []byte) string {
	var r spec.Record
	if _, size := binary.Uvarint(start); size <= 0 || !r.ParsePlace(start[size:]) {
		return ""
	}
	return fmt.Sprintf("the record at topic %s, partition %d, offset %d", r.Topic, r.Partition, r.Offset)
}

// Name implements bundle.Subject. It never shows the element of a composer's step, which that may mask.
func (s *callSite) Name() string {
	c := s.calls
	p, name := c.processor, ""
	switch timers := p.current.bundle.Timers; {
	case c.input == nil:
	case len(timers) > 0 && p.hidesKeys:
		name = "a timer"
	case len(timers) > 0:
		name = fmt.Sprintf("the timer %q of the key %s", timers[c.index].Family, quote(p.keyOfTimer(c.input)))
	case p.stage.Splittable && s == c.first:
		name = "a restriction"
	case !p.stage.Splittable:
		name = p.nameInput(c.input)
	}
	if name == "" && s.composer == nil {
		name = "the element " + quote(s.text())
	}
	return cmp.Or(name, "an element")
}

func (p *processor) keyOfTimer(timer []byte) (text string) {
	_ = attempt(func() error { // The SDK has decoded this key before.
		key, _, err := newWindowedCodec(p.inputCoder).key.read(timer)
		text = textOf(key)
		return err
	})
	return text
}

// Contents implements bundle.Subject.
func (s *callSite) Contents() (text string, encoded, record []byte) {
	c := s.calls
	p := c.processor
	if s.composer == nil {
		text = s.text()
	}
	encoded = bytes.Clone(c.input)
	var parsed element.Windowed
	if c.input == nil || len(p.current.bundle.Timers) > 0 || p.stage.Input.Windows.Parse(encoded, &parsed) != nil {
		return text, encoded, nil
	}
	if p.readsRecords {
		body := wire.NewReader(parsed.Body)
		return text, encoded, body.Bytes()
	}
	if p.readsGroups() {
		encoded = p.withValues(encoded, parsed.Body)
	}
	return text, encoded, nil
}

// withValues puts the values of a large group in the place of its token, as far as an element can have them.
func (p *processor) withValues(group, body []byte) []byte {
	_, iterable, err := p.stage.Input.Coder.Parts[0].Split(body)
	token, isToken := element.Token(iterable)
	if err != nil || !isToken {
		return group
	}
	pages, err := p.current.bundle.State.Iterable(token)
	whole, count := append(bytes.Clone(group[:len(group)-len(iterable)]), make([]byte, element.CountSize)...), 0
	countAt, valueCoder := len(whole)-element.CountSize, p.stage.Input.Coder.Parts[1].Parts[0]
	for err == nil && len(whole) < element.MaxSize {
		var page []byte
		if page, err = pages(); page == nil {
			break
		}
		whole = append(whole, page...)
		for ; len(page) > 0 && err == nil; count++ {
			_, page, err = valueCoder.Split(page)
		}
	}
	if err != nil {
		return group
	}
	binary.BigEndian.PutUint32(whole[countAt:], uint32(count))
	return whole
}

// text shows the step's own input. Of a group that is the key.
func (s *callSite) text() string {
	if s.element == nil {
		return ""
	}
	return textOf(s.element)
}

func textOf(v typex.T) string {
	pair, isPair := v.(*exec.FullValue)
	switch {
	case !isPair && spec.Element.Type != nil && reflect.TypeOf(v) == spec.Element.Type:
		var r spec.Record
		spec.Element.Get(v, &r)
		return textOf(r.Value)
	case !isPair:
		return failure.New("", v, nil).InputElement
	case pair.Elm2 == nil:
		return textOf(pair.Elm)
	}
	return textOf(pair.Elm) + ": " + textOf(pair.Elm2)
}

// quote keeps a user's text short, and harmless in a log or a terminal.
func quote(text string) string {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}
