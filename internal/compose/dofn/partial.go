package dofn

import (
	"encoding/binary"
	"encoding/json"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
)

// Partial is a group's accumulator as Beam's Combine has it. The zero value stands for no element.
//
// A Combine can emit no failure. So if the user's merge panics, both accumulators stay in the
// Partial, each as a share, until a [Total] can make a result of the largest and failures of the others.
type Partial struct {
	// share has the most elements, and apart the accumulators that could not be merged with it, the largest first.
	share
	apart []share
}

// share is the accumulator of some of a group's elements.
type share struct {
	count uint64
	// value is nil until it is needed. by is the aggregate that has made it, or the origin.
	value beam.T
	by    *Aggregate
	// history has encoded accumulators that give the value if they are merged in order. A merge that panics
	// may have changed its arguments, and they are then made again from this. It is empty if the value is flat.
	history     [][]byte
	historySize int

	// A share of one element has that one's origin, as it is or encoded.
	origin        beam.X
	encodedOrigin []byte
	// cause is the JSON of a failure.OwnError, once a merge has failed. If the accumulator is lost, it has that alone.
	cause []byte
}

// partialFormat is the first byte of an encoded [Partial].
const partialFormat = 1

// WrapPartial and UnwrapPartial convert to and from the type under which the root package has registered a Partial.
var (
	WrapPartial   func(Partial) beam.U
	UnwrapPartial func(beam.T) Partial
)

func (p Partial) shares() []share { return append([]share{p.share}, p.apart...) }

// Encode never fails. An accumulator that cannot be encoded is lost, and its share says so.
// If all is too large, it keeps only the first share's accumulator.
func (p Partial) Encode() []byte {
	if p.count == 0 {
		return nil
	}
	first := p.sealed()
	data := first.append([]byte{partialFormat})
	for _, s := range p.apart {
		data = s.append(data)
	}
	if len(data) <= codec.MostBytes {
		return data
	}
	first.encodedOrigin = nil
	data = first.append([]byte{partialFormat})
	var rest share
	for _, s := range p.apart {
		rest.count, rest.cause = rest.count+s.count, s.cause
	}
	if rest.count > 0 {
		data = rest.append(data)
	}
	return data
}

// append is for a share that is sealed.
func (s share) append(data []byte) []byte {
	data = codec.AppendField(codec.AppendField(binary.AppendUvarint(data, s.count), s.encodedOrigin), s.cause)
	if s.isLost() {
		return append(data, 0)
	}
	return codec.AppendField(append(data, 1), s.history[0])
}

// DecodePartial reads what Encode has written.
func DecodePartial(data []byte) (p Partial, err error) {
	if len(data) == 0 {
		return p, nil
	}
	r := codec.Reader{Rest: data}
	if r.Byte() != partialFormat {
		return p, codec.ErrDamaged
	}
	for p.count == 0 || len(r.Rest) > 0 {
		s := share{count: r.Uvarint(), encodedOrigin: r.Field(), cause: r.Field()}
		if r.Byte() != 0 {
			s.history = [][]byte{r.Field()}
		}
		switch {
		case r.Err != nil || s.count == 0:
			return Partial{}, codec.ErrDamaged
		case p.count == 0:
			p.share = s
		default:
			p.apart = append(p.apart, s)
		}
	}
	return p, nil
}

func (s share) isLost() bool { return s.value == nil && len(s.history) == 0 }

// weight orders a group's shares.
func (s share) weight() uint64 {
	if s.isLost() {
		return 0
	}
	return s.count
}

// sealed returns the share as bytes alone, with a history of one accumulator.
func (s share) sealed() share {
	if s.origin != nil {
		s.encodedOrigin, _ = s.by.origins.append(nil, s.origin) // Without it, a failure says that the origin is unavailable.
		s.origin = nil
	}
	if s.value != nil {
		data, err := s.by.values.Append(nil, "the group's accumulator", s.value)
		if err != nil {
			return s.lost(err)
		}
		s.value, s.history, s.historySize = nil, [][]byte{data}, 0
	}
	return s
}

// blamed keeps the first cause.
func (s share) blamed(cause error) share {
	if len(s.cause) == 0 {
		s.cause = encodeCause(cause)
	}
	return s
}

func (s share) lost(cause error) share {
	s.value, s.history, s.cause = nil, nil, encodeCause(cause)
	return s
}

func encodeCause(cause error) []byte {
	f := failure.New("", "", cause)
	text, _ := json.Marshal(failure.OwnError{Type: f.ExceptionType, Message: f.ExceptionMessage, Stack: f.StackTrace}) // Strings always encode.
	return text
}

func decodeCause(text []byte) error {
	cause := new(failure.OwnError)
	if json.Unmarshal(text, cause) != nil {
		return codec.ErrDamaged
	}
	return cause
}
