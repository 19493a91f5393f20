package wire

import (
	"crypto/sha256"
	"strings"
	"testing"
)

const storedManifest = `{"version":1,"slots":4,"steps":{"Sum":{"kind":"GroupByKey","coder":"kv","windowing":"global"}}}`

func manifestOf(t *testing.T, text string) Manifest {
	t.Helper()
	m, err := ParseManifest([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAnUnchangedManifestHasTheSameBytes(t *testing.T) {
	if got := string(manifestOf(t, storedManifest).Encode()); got != storedManifest {
		t.Errorf("got %s", got)
	}
}

// Copies of different releases share a group by this digest.
func TestTheDigestIsThatOfWhatTheFirstReleaseStored(t *testing.T) {
	later := manifestOf(t, `{"version":2,"slots":4,"exact":true,"migrations":3,
		"steps":{"Sum":{"kind":"GroupByKey","coder":"kv","windowing":"global","exact":{"coder":"more"}}}}`)
	if later.Digest() != sha256.Sum256([]byte(storedManifest)) || later.Steps["Sum"].Exact == nil {
		t.Errorf("%s has another digest", later.Encode())
	}
}

func TestANewerManifestIsRefusedWhateverItsShape(t *testing.T) {
	for _, text := range []string{strings.Replace(storedManifest, `"version":1`, `"version":99`, 1), `{"slots":[4],"steps":"many","version":99}`} {
		if _, err := ParseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), "format version 99") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
