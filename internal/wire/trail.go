package wire

import "encoding/binary"

// Trail says which call a slot is in. It costs a few stores a call, so a healthy slot
// can keep one in memory that outlives the process, and the next start can read it.
type Trail [TrailSize]byte

const (
	// TrailSize is the size of a Trail.
	TrailSize = 192

	stepAt, stageAt, lengthAt, kindAt, inputAt = 0, 2, 6, 7, 8
)

// InputKind says what the input in a Trail is.
type InputKind byte

// The kinds of input.
const (
	ElementInput InputKind = iota
	TimerInput
	// AwaitedInput is the oldest of several elements whose calls run at once.
	AwaitedInput
)

// SetStage takes the id of the stage's operator.
func (t *Trail) SetStage(id uint32) { binary.LittleEndian.PutUint32(t[stageAt:], id) }

// SetStep takes one more than the step's place in its stage, or 0 outside of any call.
func (t *Trail) SetStep(step uint16) { binary.LittleEndian.PutUint16(t[stepAt:], step) }

// SetInput takes the stage's input, and keeps the start of it.
func (t *Trail) SetInput(kind InputKind, input []byte) {
	t[lengthAt], t[kindAt] = byte(copy(t[inputAt:], input)), byte(kind)
}

// Read returns the stage, the place of the step in it or -1, and the start of the input.
func (t *Trail) Read() (stage uint32, step int, start []byte) {
	return binary.LittleEndian.Uint32(t[stageAt:]), int(binary.LittleEndian.Uint16(t[stepAt:])) - 1, t[inputAt:min(inputAt+int(t[lengthAt]), TrailSize)]
}

// Kind returns that of the input.
func (t *Trail) Kind() InputKind { return InputKind(t[kindAt]) }

// Peek copies a trail that another goroutine writes. A lock would cost every call more than the
// trail does, so the copy may be a mix of two calls, unless the slot has stayed in one meanwhile.
//
//go:norace
func (t *Trail) Peek() Trail { return *t }
