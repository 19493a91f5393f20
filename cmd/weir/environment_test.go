package main

import (
	"context"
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

// A script's --bootstrap-servers "$STAGING" is empty if that is not set, and must not then mean the cluster of the environment.
func TestAnEmptyFlagDoesNotFallBackOnTheEnvironment(t *testing.T) {
	f := newFixture(t)
	t.Setenv("WEIR_BOOTSTRAP_SERVERS", f.addr)
	for _, flag := range []string{"--bootstrap-servers=", "--client-config="} {
		wantOneLine(t, weir(t.Context(), "dlq", "stats", "--topic", f.dlq, flag), exitUsage, "--bootstrap-servers is required")
		wantOneLine(t, weir(t.Context(), "app", "status", "--application-id", "shop", flag), exitUsage, "--bootstrap-servers is required")
	}

	t.Setenv("WEIR_CLIENT_CONFIG", filepath.Join(t.TempDir(), "absent"))
	stopped, stop := context.WithCancel(t.Context())
	stop()
	contains(t, weir(stopped, "serve", "--job-port", "0", "--bootstrap-servers=").stdout, "127.0.0.1:")
}
