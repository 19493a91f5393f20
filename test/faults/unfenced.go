package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/proxy"
)

const fenceFile = "internal/app/process/fence.go"

var fenceMethod = regexp.MustCompile(`(?m)^func \(\w+ \*committer\) fence\(.*\) error \{$`)

// buildUnfenced builds a worker whose fence returns at once. An overlay does it, so the product has no such switch.
func buildUnfenced(ctx context.Context, dir string) (string, error) {
	source, err := os.ReadFile(fenceFile)
	if err != nil {
		return "", err
	}
	if !fenceMethod.Match(source) {
		return "", fmt.Errorf("%s has no line that matches %v", fenceFile, fenceMethod)
	}
	binary, replacement, overlay := filepath.Join(dir, "unfenced-worker"), filepath.Join(dir, "fence.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {fenceFile: replacement}})
	err = errors.Join(err, os.WriteFile(overlay, mapping, 0o600), os.WriteFile(replacement, fenceMethod.ReplaceAll(source, []byte("$0 return nil")), 0o600))
	if err != nil {
		return "", err
	}
	if output, err := exec.CommandContext(ctx, "go", "build", "-overlay", overlay, "-ldflags=-s -w", "-o", binary, "./test/faults").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the worker without a fence: %w\n%s", err, output)
	}
	return binary, nil
}

// runUnfenced lets a zombie commit lines after its successor has restored. The
// successor reads the same input, so each of them is written twice.
func (s *suite) runUnfenced(ctx context.Context, binary string) (check.Report, error) {
	zombie := kind{name: "SIGSTOP with the fence off", inject: func(j *job, ctx context.Context) error {
		w := j.anyWorker()
		if err := stopBetweenTransactions(ctx, w); err != nil {
			return err
		}
		_, err := j.wakeAsZombie(ctx, w, func() error { return j.awaitOutput(ctx) }, func(t proxy.Transaction) bool {
			return t.Committed && j.writes(t, "lines")
		})
		return err
	}}
	report, err := s.runJob(ctx, "unfenced", binary, quickWorkers, func(ctx context.Context, j *job) error { return j.injectUntilSeen(ctx, zombie, tally{}) })
	fmt.Printf("\nWith the fence off:\n%v\n", report)
	return report, err
}
