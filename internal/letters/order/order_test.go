package order

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"
)

// Ledgers have these digests, so another one would make a correction that was sent look like a new one.
func TestTheDigestOfACorrectionWithNoSchemaNeverChanges(t *testing.T) {
	released := sha256.Sum256([]byte(`{"Value":"e30=","Source":null,"Input":null}`))
	fix := Fix{Value: new([]byte("{}"))}
	if got, want := fix.Digest(), hex.EncodeToString(released[:8]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if framed := (Fix{Value: fix.Value, Framed: true}); framed.Digest() == fix.Digest() {
		t.Error("the same text has one digest with a schema and without")
	}
}
