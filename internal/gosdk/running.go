package gosdk

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Describe implements bundle.Namer. Like a call's name, it never shows the element or the key of a composer's step.
func (h InProcess) Describe(stage *plan.Stage, kind wire.InputKind, start []byte) string {
	p, err := h.newProcessor(stage)
	var parsed element.Windowed
	switch {
	case err != nil || len(start) == 0:
		return ""
	case stage.Splittable:
		return "a restriction"
	case kind == wire.TimerInput && p.hidesKeys:
		return "a timer"
	case kind == wire.TimerInput:
		return "a timer of the key " + quote(p.keyOfTimer(start))
	case stage.Input.Windows.Parse(start, &parsed) != nil:
		return ""
	}
	return cmp.Or(p.nameInput(start), p.nameOrigin(parsed.Body), p.showPlain(parsed.Body), "an element with the event time "+parsed.Time.String())
}

// nameOrigin names the input of a composer's step with state by its origin, if that is a Kafka record.
func (p *processor) nameOrigin(body []byte) string {
	first := p.calls.first.composer
	if first == nil || first.UseEngine == nil || first.Config.Origin == "" || failure.Formatters[first.Config.Origin].ElementType() != spec.Element.Type {
		return ""
	}
	_, value, err := p.stage.Input.Coder.Parts[0].Split(body)
	_, size := binary.Uvarint(value)
	if err != nil || size <= 0 {
		return ""
	}
	if name := nameRecord(keyed.StartOfOrigin(value[size:])); name != "" {
		return "an element that was made of " + name
	}
	return ""
}

// showPlain shows an element that is whole, in a stage that has only plain DoFns.
func (p *processor) showPlain(body []byte) (name string) {
	codec := newWindowedCodec(p.inputCoder)
	if codec.value != nil || slices.ContainsFunc(p.calls.sites, func(s *callSite) bool { return s.composer != nil }) {
		return ""
	}
	_ = attempt(func() error { // One that is cut short has no name.
		value, _, err := codec.key.read(body)
		if err == nil {
			name = "the element " + quote(textOf(value))
		}
		return err
	})
	return name
}
