package gosdk

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
)

// This file is how a call is known again in a later process: by digests of its stage's input and of its own element.

// digestInputs returns the Inputs of the bundle's calls.
func (p *processor) digestInputs(b *bundle.Bundle) ([]uint64, error) {
	digests, in := make([]uint64, 0, b.Count+len(b.Timers)+1), p.stage.Input
	var parsed element.Windowed
	for rest := b.Data; len(rest) > 0; {
		elem, after, err := in.Windows.Cut(rest, in.Coder, &parsed)
		if err != nil {
			return nil, err
		}
		digests, rest = append(digests, p.digestElement(elem, &parsed)), after
	}
	for _, t := range b.Timers {
		digests = append(digests, p.digestTimer(t))
	}
	return append(digests, p.digest("", nil)), nil
}

// digestOfInput is that of the call in progress, in a bundle that may have no watcher.
func (c *calls) digestOfInput() uint64 {
	p := c.processor
	var parsed element.Windowed
	switch timers := p.current.bundle.Timers; {
	case c.input == nil:
		return p.digest("", nil)
	case len(timers) > 0:
		return p.digestTimer(timers[c.index])
	}
	_ = p.stage.Input.Windows.Parse(c.input, &parsed) // The source has decoded it.
	return p.digestElement(c.input, &parsed)
}

// digestElement leaves out the header of a Kafka record, whose time may be the watermark's. Its offset tells it from any other.
func (p *processor) digestElement(elem []byte, parsed *element.Windowed) uint64 {
	if p.readsRecords {
		elem = elem[len(elem)-len(parsed.Body):]
	}
	return p.digest("element", elem)
}

// digestTimer leaves out a firing in processing time, which is set for another time in each run.
// One before 1970 has not come from a clock.
func (p *processor) digestTimer(t bundle.Timer) uint64 {
	keyed := p.stage.Keyed
	timer, _ := p.stage.Input.Windows.ParseTimer(keyed.TimerKey, t.Data) // The engine has decoded it.
	if keyed.Families[t.Family] && timer.Fire >= 0 {
		timer.Fire = 0
	}
	return p.digest(fmt.Sprintf("timer %q %q %d %d %d", t.Family, timer.Tag, timer.Window.Start, timer.Window.End, timer.Fire), timer.Key)
}

func (p *processor) digest(kind string, data []byte) uint64 {
	var d xxhash.Digest
	d.Reset()
	_, _ = d.WriteString(p.stage.Descriptor.GetId()) // A digest takes any write.
	_, _ = d.WriteString(kind)
	_, _ = d.Write(data)
	return d.Sum64()
}

// Value implements bundle.Subject. The first step's element is the stage's input, which that step cannot have changed.
func (s *callSite) Value() uint64 {
	if s.calls.input != nil && (s.place == 1 || s.grouped) {
		return s.calls.digestOfInput()
	}
	var encoded []byte
	err := attempt(func() (err error) {
		if s.encode == nil {
			if s.encode, err = s.newEncoder(); err != nil {
				return err
			}
		}
		encoded, err = s.encode(s.element)
		return err
	})
	if err != nil {
		return 0
	}
	return xxhash.Sum64(encoded)
}

// newEncoder is for a step that is not its stage's first, and so has one input.
func (s *callSite) newEncoder() (func(*exec.FullValue) ([]byte, error), error) {
	building.Lock()
	defer building.Unlock()
	stage := s.calls.processor.stage.Descriptor
	inputs := slices.Collect(maps.Values(stage.GetTransforms()[s.step].GetInputs()))
	if len(inputs) != 1 {
		return nil, errors.New("the step has no single input")
	}
	c, err := graphx.NewCoderUnmarshaller(stage.GetCoders()).Coder(stage.GetPcollections()[inputs[0]].GetCoderId())
	if err != nil {
		return nil, err
	}
	encoder := exec.MakeElementEncoder(coder.SkipW(c))
	return func(e *exec.FullValue) ([]byte, error) {
		var out appender
		err := encoder.Encode(e, &out)
		return out.b, err
	}, nil
}

// attempt runs a user's coder on an element that may be unfit for it, and was perhaps never meant to be encoded.
func attempt(code func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return code()
}

// captured is a bundle.Subject that outlasts its bundle.
type captured struct {
	value           uint64
	name, text      string
	encoded, record []byte
}

func capture(s bundle.Subject) *captured {
	c := &captured{value: s.Value(), name: s.Name()}
	c.text, c.encoded, c.record = s.Contents()
	return c
}

func (c *captured) Value() uint64 { return c.value }
func (c *captured) Name() string  { return c.name }

func (c *captured) Contents() (text string, encoded, record []byte) {
	return c.text, c.encoded, c.record
}
