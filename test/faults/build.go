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
	"slices"
)

// defect makes one of Weir's functions return at once. An overlay does it, so the product has no such switch.
type defect struct {
	name, file string
	// function is a regular expression for its signature.
	function, returns string
}

func (s *suite) binaryOf(ctx context.Context, p pipelineUnderTest) (string, error) {
	if p.name == ownPipeline.name {
		return s.binary, nil
	}
	return s.build(ctx, p.name, p.source)
}

func (s *suite) buildMutant(ctx context.Context, m mutant) (string, error) {
	source, err := os.ReadFile(m.defect.file)
	if err != nil {
		return "", err
	}
	opening := regexp.MustCompile(`(?m)^` + m.defect.function + ` \{`)
	if !opening.Match(source) {
		return "", fmt.Errorf("%s has no line that matches %v", m.defect.file, opening)
	}
	replacement, overlay := filepath.Join(s.dir, m.name()+".go"), filepath.Join(s.dir, m.name()+".json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {m.defect.file: replacement}})
	err = errors.Join(err, os.WriteFile(overlay, mapping, 0o600), os.WriteFile(replacement, opening.ReplaceAll(source, []byte("$0 return "+m.defect.returns+";")), 0o600))
	if err != nil {
		return "", err
	}
	return s.build(ctx, m.name(), m.of.source, "-overlay", overlay)
}

func (s *suite) build(ctx context.Context, name, source string, flags ...string) (string, error) {
	binary := filepath.Join(s.dir, name+"-worker")
	args := slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, flags, []string{source})
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the worker %s: %w\n%s", name, err, output)
	}
	return binary, nil
}
