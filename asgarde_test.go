//go:build asgarde

package weir_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
)

type jsonFailure map[string]*string

// comparable leaves out what depends on the language or the clock.
func (f jsonFailure) comparable() string {
	origin := "null"
	if f["origin_element"] != nil {
		origin = *f["origin_element"]
	}
	return fmt.Sprintf("%s: %s from %s, with the keys %s", *f["pipeline_step"], *f["input_element"], origin, f.keys())
}

func (f jsonFailure) keys() []string { return slices.Sorted(maps.Keys(f)) }

func asJSON(t *testing.T, f weir.Failure) (decoded jsonFailure) {
	t.Helper()
	data, err := json.Marshal(f)
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return decoded
}

type asgardeLine struct {
	Chain            int
	Output           *string
	Failure, Encoded jsonFailure
}

func runAsgarde(t *testing.T, chains []randomChain) (lines []asgardeLine) {
	t.Helper()
	in, out := filepath.Join(t.TempDir(), "chains.json"), filepath.Join(t.TempDir(), "results.jsonl")
	data, err := json.Marshal(chains)
	if err == nil {
		err = os.WriteFile(in, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if log, err := exec.Command("scripts/python", "testdata/asgarde_chains.py", in, out).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	if data, err = os.ReadFile(out); err != nil {
		t.Fatal(err)
	}
	for text := range strings.Lines(string(data)) {
		var line asgardeLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAsgardeAgrees(t *testing.T) {
	j := newJob(t)
	var chains []randomChain
	var outputs []sink[string]
	var failures []sink[weir.Failure]
	for seed := range uint64(25) {
		c := newRandomChain(seed, "map", "flat_map", "filter", "origin")
		o, f := collectResult(j, c.build(j.root.Scope(fmt.Sprint("seed ", seed)))[len(c.Links)])
		chains, outputs, failures = append(chains, c), append(outputs, o), append(failures, f)
	}
	j.run()

	wantOutputs, wantFailures := make([][]string, len(chains)), make([][]string, len(chains))
	compared := 0
	for _, line := range runAsgarde(t, chains) {
		if line.Output != nil {
			wantOutputs[line.Chain] = append(wantOutputs[line.Chain], *line.Output)
		} else {
			wantFailures[line.Chain] = append(wantFailures[line.Chain], line.Failure.comparable())
			compared++
		}
	}
	if compared < 100 {
		t.Fatalf("Asgarde gave only %d failures", compared)
	}
	for i, c := range chains {
		var got []string
		for _, f := range failures[i].values() {
			got = append(got, asJSON(t, f).comparable())
		}
		if diff := cmp.Diff(wantFailures[i], got, anyOrder) + cmp.Diff(wantOutputs[i], outputs[i].values(), anyOrder); diff != "" {
			t.Errorf("seed %d, %q (-Asgarde +Weir):\n%s", i, c.Links, diff)
		}
	}
}
