package schemas_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAProgramLinksOnlyTheLibrariesOfItsOwnFormats(t *testing.T) {
	const module = "github.com/weirstream/weir"
	const client, avro, proto, json, beam = "franz-go/pkg/sr\n", "twmb/avro\n", "bufbuild/protocompile\n", "jsonschema/v6\n", "go/pkg/beam\n"
	for pkg, want := range map[string]string{
		"": beam, "/kafkaio": beam, "/dlq": beam, "/runner": beam, "/weirtest": beam, "/serde": beam,
		"/serde/avro": client + avro + beam, "/serde/protobuf": client + proto + beam, "/serde/jsonschema": client + json + beam,
		"/cmd/weir": client + avro + proto + json,
	} {
		deps, err := exec.Command("go", "list", "-deps", module+pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, library := range []string{client, avro, proto, json, beam} {
			if strings.Contains(string(deps), library) {
				got += library
			}
		}
		if got != want {
			t.Errorf("%s links %q, want %q", module+pkg, got, want)
		}
	}
}
