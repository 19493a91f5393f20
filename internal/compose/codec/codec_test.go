package codec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestAValueIsNotBlamedForTheBytesBeforeIt(t *testing.T) {
	c, before := NewKey(reflect.TypeFor[string]()), make([]byte, MostBytes, MostBytes+8)
	if _, err := c.Append(before, "the element", "small"); err != nil {
		t.Errorf("a small value was refused: %v", err)
	}
	_, err := c.Append([]byte("before"), "the element", strings.Repeat("x", MostBytes+1))
	if want := fmt.Sprintf("it takes %d bytes", MostBytes+1); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
