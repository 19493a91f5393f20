package wire

import (
	"bytes"
	"testing"
)

// The checksum would stop nearly every input, so the fuzzer works on what it covers.
func FuzzAShuffleRecordIsReadOrRefused(f *testing.F) {
	f.Add(sample()[:len(sample())-checksumSize])
	f.Add([]byte("W\x01\x00\x08\x01\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		frames, err := Unpack(sealed(bytes.Clone(body)), 4)
		var frame Frame
		for count := 0; err == nil && frames.More(); count++ {
			if err = frames.Next(&frame); count > len(body) || len(frame.Data) > len(body) {
				t.Fatalf("%d bytes gave %d frames, the last with %d bytes", len(body), count, len(frame.Data))
			}
			if frame.Kind == FrameDone {
				metrics := NewReader(frame.Data)
				metrics.Metrics()
			}
		}
	})
}

func FuzzAStateRecordIsReadOrRefused(f *testing.F) {
	f.Add([]byte("m"), AppendChange(nil, Manifest{Version: Version, Slots: 4, Steps: map[string]Step{"a": {Kind: "impulse"}}}.Encode()))
	f.Add([]byte{}, []byte{Version})
	f.Fuzz(func(t *testing.T, key, record []byte) {
		value, err := ParseChange(key, record)
		if err != nil || value == nil {
			return
		}
		if !bytes.Equal(AppendChange(nil, value), record) {
			t.Fatalf("%x was read as %x", record, value)
		}
		if m, err := ParseManifest(value); err == nil && len(m.Conflicts(m)) > 0 {
			t.Fatalf("a manifest conflicts with itself: %q", m.Conflicts(m))
		}
	})
}
