package wire

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/weirstream/weir/internal/model/watermark"
)

// ReplaceMarks returns a copy of a shuffle record in which each watermark is what replace makes of it, and the slot that has sent it.
func ReplaceMarks(record []byte, slots int, replace func(watermark.Mark) watermark.Mark) (replaced []byte, from int, err error) {
	if IsDrainRequest(record) {
		return DrainRequest(), 0, nil
	}
	frames, err := Unpack(record, slots)
	if err != nil {
		return nil, 0, err
	}
	body, copied := frames.r.b, 0
	replaced = append(make([]byte, 0, len(record)), shuffleMagic, Version)
	for f := (Frame{}); frames.More(); {
		if err := frames.Next(&f); err != nil {
			return nil, 0, err
		}
		if f.Kind == FrameMark {
			start := frames.r.at - len(appendMark(nil, f.Mark))
			replaced, copied = appendMark(append(replaced, body[copied:start]...), replace(f.Mark)), frames.r.at
		}
	}
	replaced = append(replaced, body[copied:]...)
	return binary.BigEndian.AppendUint32(replaced, crc32.Checksum(replaced, castagnoli)), frames.From, nil
}
