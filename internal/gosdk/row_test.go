package gosdk

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

func TestAPlainRowHasTheSDKsBytesWithAndWithoutItsLength(t *testing.T) {
	type sale struct {
		ID     string
		Amount int64
	}
	value, bare := sale{string(make([]byte, 200)), -3}, coder.NewR(typex.New(reflect.TypeFor[sale]()))
	for _, c := range []*coder.Coder{bare, {Kind: coder.LP, T: bare.T, Components: []*coder.Coder{bare}}} {
		var want bytes.Buffer
		if err := exec.MakeElementEncoder(c).Encode(&exec.FullValue{Elm: value}, &want); err != nil {
			t.Fatal(err)
		}
		row := newPlainRow(c)
		if got, ok := row.append([]byte("before"), value); !ok || string(got) != "before"+want.String() {
			t.Errorf("%v gives %q (%t), want %q", c, got, ok, want.Bytes())
		}
		if got, rest, ok := row.read([]byte(want.String() + "after")); !ok || got != value || string(rest) != "after" {
			t.Errorf("%v reads %v (%t), and leaves %q", c, got, ok, rest)
		}
		if _, _, ok := row.read(want.Bytes()[:want.Len()-1]); ok {
			t.Errorf("%v reads a row that is cut short", c)
		}
	}
}
