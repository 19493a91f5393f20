package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

//go:embed sample.csv
var sample string

func init() {
	register.DoFn3x0[context.Context, string, func(string)](&orderLinesFn{})
}

// readLines returns the order lines of a CSV file, or of the sample if path is empty.
func readLines(s beam.Scope, path string) (beam.PCollection, error) {
	s = s.Scope("Read")
	if path == "" {
		lines := strings.Split(sample, "\n")
		return beam.ParDo(s, &orderLinesFn{Header: trimLine(lines[0])}, beam.CreateList(s, lines)), nil
	}
	header, err := readHeader(path)
	if err != nil {
		return beam.PCollection{}, fmt.Errorf("cannot read %q: %w", path, err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return beam.PCollection{}, err
	}
	lines := textio.Read(s, escapeGlob(path), textio.ReadUncompressed())
	return beam.ParDo(s, &orderLinesFn{Header: header}, lines), nil
}

// orderLinesFn drops blank lines and the header.
type orderLinesFn struct{ Header string }

func (fn *orderLinesFn) ProcessElement(ctx context.Context, line string, emit func(string)) {
	if line = trimLine(line); strings.TrimSpace(line) != "" && line != fn.Header {
		lineCount.Inc(ctx, 1)
		emit(line)
	}
}

func trimLine(line string) string {
	return strings.TrimSuffix(strings.TrimPrefix(line, "\uFEFF"), "\r")
}

// readHeader checks the file before the job starts, since textio takes a missing
// file, or a pipe, for an empty one.
func readHeader(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", errors.Unwrap(err)
	} else if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()

	want := strings.Join(columns[:], ",")
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		header := trimLine(lines.Text())
		if strings.TrimSpace(header) == "" {
			continue
		}
		if isHeader(header) {
			return header, nil
		}
		return "", fmt.Errorf("its header must be %s, but %s", want, diagnose(header))
	}
	if err := lines.Err(); err != nil {
		return "", fmt.Errorf("its header must be %s, but its first line cannot be read: %w", want, err)
	}
	return "", fmt.Errorf("its header must be %s, but the file is empty", want)
}

func isHeader(line string) bool {
	names, err := splitCSV(line)
	return err == nil && slices.EqualFunc(names[:], columns[:], strings.EqualFold)
}

func diagnose(header string) string {
	switch {
	case strings.HasPrefix(header, "\x1f\x8b"):
		return "the file is compressed; unpack it with gunzip"
	case strings.HasPrefix(header, "\xff\xfe"), strings.HasPrefix(header, "\xfe\xff"):
		return "the file is UTF-16; save it as UTF-8"
	case strings.Contains(header, "\r"):
		return "its lines end in a bare CR; save it with LF or CRLF"
	}
	return fmt.Sprintf("it is %.120q", header)
}

// escapeGlob makes a pattern that matches only path.
func escapeGlob(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `\\`).Replace(filepath.ToSlash(path))
}
