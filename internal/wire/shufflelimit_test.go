package wire

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyARecordOfOneFramePassesTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{1, 100, 300, 1000, RecordSize + 100}).Draw(t, "limit")
		var want []Frame
		records := pack(200, func(p *Packer) {
			p.Limit = limit
			for range rapid.IntRange(0, 12).Draw(t, "frames") {
				want = append(want, addFrame(t, p))
			}
		})
		for _, record := range records {
			u, err := Unpack(record, 201)
			frames := 0
			for ; err == nil && u.More(); frames++ {
				var f Frame
				err = u.Next(&f)
			}
			if err != nil || frames > 1 && len(record) > limit {
				t.Fatalf("a record of %d bytes has %d frames (%v)", len(record), frames, err)
			}
		}
		if got, err := unpack(201, records...); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %d frames (%v), which are not the %d packed", len(got), err, len(want))
		}
	})
}
