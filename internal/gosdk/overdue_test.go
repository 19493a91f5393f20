package gosdk_test

import (
	"testing"

	"github.com/weirstream/weir/internal/engine/bundle"
)

func init() { declare(&sumAtEnd{}) }

type sumAtEnd struct{ sum int64 }

func (f *sumAtEnd) ProcessElement(n int64, _ func(int64)) { f.sum += n }
func (f *sumAtEnd) FinishBundle(emit func(int64))         { emit(f.sum) }

func TestAnOverdueBundleIsFinishedAndItsLastOutputBelongsToNoElement(t *testing.T) {
	p := openDoFn(t, numbers, &sumAtEnd{})
	b := bundleOf(at(0, number(1)), at(0, number(2)), at(0, number(40)), at(0, number(50)))
	asked, from := 0, -1
	var out [][]byte
	b.Overdue = func() bool { asked++; return asked > 2 }
	b.Output = func(_ int, elem []byte) error {
		out, from = append(out, append([]byte{}, elem...)), p.(bundle.Teller).Element()
		return nil
	}
	result, err := p.Process(t.Context(), b)
	must(t, err)
	wantElements(t, bodiesOf(t, out), number(3))
	if result.Left != 2 || from != b.Count {
		t.Errorf("%d elements are left, and the sum comes from number %d; want 2, and none of the %d", result.Left, from, b.Count)
	}
}
