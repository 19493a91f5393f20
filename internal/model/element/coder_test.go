package element

import (
	"errors"
	"testing"
)

func TestBasicValuesAreCutWholeOrRefused(t *testing.T) {
	const minusOne = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	if n, rest, err := CutVarint([]byte(minusOne + "r")); n != -1 || string(rest) != "r" || err != nil {
		t.Errorf("a varint is cut as %d before %q (%v)", n, rest, err)
	}
	if body, rest, err := CutPrefixed(append(AppendPrefixed(nil, []byte("ab")), 'r')); string(body) != "ab" || string(rest) != "r" || err != nil {
		t.Errorf("bytes are cut as %q before %q (%v)", body, rest, err)
	}
	for _, cut := range []string{"", "\x80", "\x03ab", minusOne} {
		if _, _, err := CutPrefixed([]byte(cut)); !errors.Is(err, ErrMalformed) {
			t.Errorf("the bytes %q give the error %v", cut, err)
		}
	}
	if _, _, err := CutVarint([]byte("\x80")); !errors.Is(err, ErrMalformed) {
		t.Errorf("half a varint gives the error %v", err)
	}
	if whole, short := LastDouble([]byte("x\x3f\xf8\x00\x00\x00\x00\x00\x00")), LastDouble([]byte("1234567")); whole != 1.5 || short != 0 {
		t.Errorf("the doubles are %v and %v, want 1.5 and 0", whole, short)
	}
}
