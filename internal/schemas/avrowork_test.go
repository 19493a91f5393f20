package schemas_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

type treeNode struct {
	Name string     `avro:"name"`
	Kids []treeNode `avro:"kids"`
}

var treeSchema = record("Node", field("name", `"string"`), field("kids", `{"type":"array","items":"Node"}`))

func TestNestedArraysThatClaimTheSameBytesGetNoMemory(t *testing.T) {
	f := newFixture(t)
	data := f.register("trees", sr.TypeAvro, treeSchema)
	for range 450 {
		data = binary.AppendVarint(append(data, 0), 5000)
	}
	data = append(data, make([]byte, 10_000)...)
	f.allocatesUnder(4, func() {
		wantFault(f, open(f, avroOf[treeNode](treeSchema)), data, codec.BadPayload, "short")
		f.wantUnshown(data, "short")
	})
}

func TestValuesThatTakeNoBytesHaveOneLimitForTheWholeRecord(t *testing.T) {
	f := newFixture(t)
	nulls := binary.AppendVarint(f.register("nulls", sr.TypeAvro, `{"type":"array","items":{"type":"array","items":"null"}}`), 100)
	nulls = append(append(nulls, slices.Repeat(append(binary.AppendVarint(nil, 4096), 0), 100)...), 0)
	doubling := record("R0")
	for n := range 18 {
		doubling = record(fmt.Sprint("R", n+1), field("a", doubling), field("b", fmt.Sprintf(`"R%d"`, n)))
	}
	f.allocatesUnder(8, func() {
		f.wantUnshown(nulls, "more values than the limit")
		f.wantUnshown(f.register("doubling", sr.TypeAvro, doubling), "more values than the limit")
	})
}

func TestALargeAvroRecordIsWithinTheLimit(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[treeNode](treeSchema))
	got, err := c.Decode(t.Context(), encode(f, c, treeNode{Kids: make([]treeNode, 500_000)}))
	f.check(err)
	f.equal(len(got.Kids), 500_000)
}

func TestABlockMayHaveItsSizeIfThatIsTrue(t *testing.T) {
	f := newFixture(t)
	const schema = `{"type":"array","items":"long"}`
	c, prefix := open(f, avroOf[[]int64](schema)), f.register("longs", sr.TypeAvro, schema)
	wantDecoded(f, c, codec.Encoded{Data: append(prefix, 3, 4, 2, 4, 2, 6, 0)}, []int64{1, 2, 3})
	wantFault(f, c, append(prefix, 3, 2, 2, 4, 0), codec.BadPayload, "not of the size that it claims")
}
