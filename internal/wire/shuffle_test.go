package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

func pack(from int, fill func(*Packer)) (records [][]byte) {
	p := NewPacker(from, func(record []byte) { records = append(records, bytes.Clone(record)) })
	fill(p)
	p.Flush()
	return records
}

// unpack reads records back, with parts joined, and only the fields that each frame's kind uses.
func unpack(slots int, records ...[]byte) (frames []Frame, err error) {
	var parts []byte
	for _, record := range records {
		u, err := Unpack(record, slots)
		if err != nil {
			return nil, err
		}
		for u.More() {
			var f Frame
			if err := u.Next(&f); err != nil {
				return nil, err
			}
			switch f.Kind {
			case FramePart:
				parts = append(parts, f.Data...)
				continue
			case FrameElement, FrameDone:
				f.Data, parts = append(append([]byte{}, parts...), f.Data...), nil
			case FrameAck, FrameCongestion:
				f.Edge = 0
			}
			frames = append(frames, f)
		}
	}
	return frames, nil
}

func addFrame(t *rapid.T, p *Packer) Frame {
	edge := rapid.SampledFrom([]uint32{0, 1, 1<<32 - 1}).Draw(t, "edge")
	size := rapid.SampledFrom([]int{0, 1, 200, RecordSize - 20, RecordSize, RecordSize + 1, 2 * RecordSize}).Draw(t, "size")
	data := bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte"), 1, 2}, size/3+1)[:size]
	f := Frame{Kind: rapid.SampledFrom([]FrameKind{FrameElement, FrameMark, FrameAck, FrameCongestion, FrameDone, FrameLoad, FrameLoaded}).Draw(t, "kind")}
	switch f.Kind {
	case FrameElement:
		f.Edge, f.Data = edge, data
		p.Element(edge, data)
	case FrameMark:
		f.Edge, f.Mark = edge, watermark.Mark{Time: window.Time(rapid.Int64().Draw(t, "time")), Idle: rapid.Bool().Draw(t, "idle")}
		p.Mark(edge, f.Mark)
	case FrameAck:
		f.Consumed = rapid.Uint64().Draw(t, "consumed")
		p.Ack(f.Consumed)
	case FrameCongestion:
		f.Congested = rapid.Bool().Draw(t, "congested")
		p.Congestion(f.Congested)
	case FrameLoad:
		f.Edge, f.Request, f.First = edge, rapid.Uint64().Draw(t, "request"), rapid.Bool().Draw(t, "first")
		p.Load(edge, f.Request, f.First)
	case FrameLoaded:
		f.Edge, f.Request = edge, rapid.Uint64().Draw(t, "request")
		p.Loaded(edge, f.Request)
	default:
		f.Data = data
		p.Done(data)
	}
	return f
}

func TestFramesComeBackInOrderFromRecordsOfBoundedSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []Frame
		records := pack(200, func(p *Packer) {
			for range rapid.IntRange(0, 12).Draw(t, "frames") {
				want = append(want, addFrame(t, p))
				if rapid.IntRange(0, 5).Draw(t, "flush") == 5 {
					p.Flush()
				}
			}
		})
		for _, record := range records {
			if u, err := Unpack(record, 201); err != nil || u.From != 200 || !u.More() || len(record) >= 3*RecordSize {
				t.Fatalf("a record of %d bytes comes from slot %d (%v; has frames: %t)", len(record), u.From, err, u.More())
			}
		}
		if got, err := unpack(201, records...); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %d frames (%v), which are not the %d packed", len(got), err, len(want))
		}
	})
}

func sample() []byte {
	return pack(3, func(p *Packer) {
		p.Element(7, []byte("ab"))
		p.Mark(7, watermark.Mark{Time: 1, Idle: true})
		p.Ack(300)
		p.Congestion(true)
		p.Done([]byte{0})
	})[0]
}

func sealed(body []byte) []byte {
	return binary.BigEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestTheShuffleFormatIsVersionOne(t *testing.T) {
	body, err := hex.DecodeString("570103" + "0100000007" + "02026162" + "04020001" + "05ac02" + "0601" + "0100000000" + "070100")
	if got := sample(); err != nil || !bytes.Equal(got, sealed(body)) {
		t.Errorf("got %x (%v), want %x", got, err, sealed(body))
	}
}

func TestTheFramesThatLoadATableKeepTheirBytes(t *testing.T) {
	got := pack(3, func(p *Packer) { p.Load(7, 300, true); p.Loaded(7, 5) })[0]
	if body, err := hex.DecodeString("570103" + "0100000007" + "09ac0201" + "0a05"); err != nil || !bytes.Equal(got, sealed(body)) {
		t.Errorf("got %x (%v), want %x", got, err, sealed(body))
	}
}

func TestARecordThatIsCutShortOrChangedIsRefused(t *testing.T) {
	record := sample()
	for i := range record {
		changed := bytes.Clone(record)
		changed[i] ^= 1
		for _, bad := range [][]byte{record[:i], changed} {
			if _, err := unpack(4, bad); err == nil {
				t.Errorf("%x was accepted", bad)
			}
		}
	}
}

func TestARecordWithAGoodChecksumAndBadContentIsRefused(t *testing.T) {
	for name, content := range map[string]string{
		"no sender": "", "a sender too many": "\x04", "an unknown frame": "\x00\x63", "an edge alone": "\x00\x01\x00\x00\x00\x00",
		"a short element": "\x00\x02\x05ab", "a huge length": "\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "half a mark": "\x00\x04\x02",
	} {
		if _, err := unpack(4, sealed([]byte("W\x01"+content))); err == nil {
			t.Errorf("a record with %s was accepted", name)
		}
	}
}
