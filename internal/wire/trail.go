package wire

import "encoding/binary"

// Trail says which call a slot is in. It costs a few stores a call, so a healthy slot
// can keep one in memory that outlives the process, and the next start can read it.
type Trail [TrailSize]byte

const (
	// TrailSize is the size of a Trail.
	TrailSize = 192

	stepAt, stageAt, lengthAt, inputAt = 0, 2, 6, 8
)

// SetStage takes the id of the stage's operator.
func (t *Trail) SetStage(id uint32) { binary.LittleEndian.PutUint32(t[stageAt:], id) }

// SetStep takes one more than the step's place in its stage, or 0 outside of any call.
func (t *Trail) SetStep(step uint16) { binary.LittleEndian.PutUint16(t[stepAt:], step) }

// SetInput takes the stage's input, and keeps the start of it.
func (t *Trail) SetInput(elem []byte) { t[lengthAt] = byte(copy(t[inputAt:], elem)) }

// Read returns the stage, the place of the step in it or -1, and the start of the input.
func (t *Trail) Read() (stage uint32, step int, start []byte) {
	return binary.LittleEndian.Uint32(t[stageAt:]), int(binary.LittleEndian.Uint16(t[stepAt:])) - 1, t[inputAt:min(inputAt+int(t[lengthAt]), TrailSize)]
}
