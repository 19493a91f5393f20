package main

import (
	"path/filepath"
	"testing"
)

func TestTheConnectionComesFromTheEnvironmentUnlessAFlagNamesOne(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 0))
	t.Setenv("WEIR_BOOTSTRAP_SERVERS", " "+f.addr+",\n")
	contains(t, weir(t.Context(), "dlq", "stats", "--topic", f.dlq).stdout, "Parse")

	t.Setenv("WEIR_CLIENT_CONFIG", filepath.Join(t.TempDir(), "absent"))
	wantOneLine(t, weir(t.Context(), "dlq", "stats", "--topic", f.dlq), exitFailed, "no such file")
	wantOneLine(t, weir(t.Context(), "serve", "--job-port", "0"), exitFailed, "no such file")
	contains(t, f.run(0, "stats").stdout, "Parse")
}
