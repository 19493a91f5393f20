//go:build release

// Package release tests that the checkout continues what the last release began. It builds
// ./program and the weir command from both sources, and runs them as processes.
//
// The tests use the Apache Kafka node at $WEIR_TEST_KAFKA if that is set, and else the embedded broker.
package release

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// build is the two executables of one source tree.
type build struct{ name, program, weir string }

var released, current build

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-release-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = buildBoth(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		_ = os.RemoveAll(dir) // os.Exit skips the deferred call.
		os.Exit(1)
	}
	m.Run()
}

func buildBoth(dir string) error {
	source, err := output("../../scripts/release-source")
	if err != nil {
		return err
	}
	if released, err = compile("released", strings.TrimSpace(source), dir); err != nil {
		return err
	}
	current, err = compile("current", "../..", dir)
	return err
}

// compile names the program by its files, so that the go command takes its imports from the tree's module.
func compile(name, tree, dir string) (build, error) {
	b := build{name, filepath.Join(dir, name+"-program"), filepath.Join(dir, name+"-weir")}
	pattern, err := filepath.Abs("program/*.go")
	if err != nil {
		return b, err
	}
	files, err := filepath.Glob(pattern)
	if err != nil {
		return b, err
	}
	for executable, sources := range map[string][]string{b.program: files, b.weir: {"./cmd/weir"}} {
		args := append([]string{"build", "-C", tree, "-buildvcs=false", "-ldflags=-w", "-o", executable}, sources...)
		if _, err := output("go", args...); err != nil {
			return b, fmt.Errorf("building from the %s source: %w", name, err)
		}
	}
	return b, nil
}

// output runs a command for its standard output. An error quotes its standard error.
func output(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "GOWORK=off") // A workspace would put the checkout in the release's place.
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return string(out), err
}
