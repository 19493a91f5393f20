//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// fileJob is a bounded pipeline from one file to others.
type fileJob struct {
	input   []byte
	records int
	command func(at site, input string) []string
	outputs []outputFile
}

type outputFile struct {
	name string
	want digest
	// content gives what must be right in a line. If it is nil, that is the whole line.
	content func(line []byte) (key, value []byte)
}

// boundedOrders runs examples/orders as it is.
func boundedOrders(lines int) func() measurer {
	return func() measurer {
		input := []byte("InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n")
		var orders, failures, revenue digest
		s, sums := newShop(), map[string]amount{}
		for range lines {
			l := s.next()
			input = append(append(input, l.text...), '\n')
			if l.step != "" {
				failures.add([]byte(l.step), l.text)
			} else if !l.cancelled {
				orders.add(nil, l.json())
				sums[l.Date.Format(time.DateOnly)+","+l.Country] += l.Total
			}
		}
		revenue.add(nil, []byte("day,country,revenue"))
		for row, sum := range sums {
			revenue.add(nil, fmt.Appendf(nil, "%s,%v", row, sum))
		}
		return fileJob{
			input: input, records: lines,
			command: func(at site, input string) []string {
				return append([]string{ordersBinary, "--input=" + input, "--output=" + at.dir}, at.runnerFlags()...)
			},
			outputs: []outputFile{{"orders.jsonl", orders, nil}, {"failures.jsonl", failures, stepAndOrigin}, {"revenue.csv", revenue, nil}},
		}.measure
	}
}

func stepAndOrigin(line []byte) (step, origin []byte) {
	var f struct {
		Step   string `json:"pipeline_step"`
		Origin string `json:"origin_element"`
	}
	if json.Unmarshal(line, &f) != nil {
		return nil, line // which matches no failure
	}
	return []byte(f.Step), []byte(f.Origin)
}

// wordCount has ten words a line, from 50,000 whose frequencies follow Zipf's law.
func wordCount(lines int) func() measurer {
	return func() measurer {
		random := newRandom()
		words := vocabulary(random, 50_000)
		zipf := rand.NewZipf(random, 1.05, 1, uint64(len(words)-1))
		var input []byte
		counts := map[string]int{}
		for range lines {
			for _, after := range []byte("         \n") {
				word := words[zipf.Uint64()]
				input = append(append(input, word...), after)
				counts[word]++
			}
		}
		var want digest
		for word, count := range counts {
			want.add(nil, fmt.Appendf(nil, "%s %d", word, count))
		}
		return fileJob{
			input: input, records: lines,
			command: func(at site, input string) []string {
				files := []string{wordCountBinary, "--input=" + input, "--output=" + filepath.Join(at.dir, "counts")}
				return slices.Concat(files, at.runnerFlags())
			},
			outputs: []outputFile{{name: "counts", want: want}},
		}.measure
	}
}

// measure times the whole process. Like Prism, Weir runs with no server: on its embedded broker.
func (j fileJob) measure(ctx context.Context, at site) (r run, err error) {
	input := filepath.Join(at.dir, "input")
	if err := os.WriteFile(input, j.input, 0o666); err != nil {
		return r, err
	}
	start := time.Now()
	app, err := startProcess(at.dir, j.command(at, input))
	if err != nil {
		return r, err
	}
	defer func() { err = app.close(err) }()

	ctx, cancel := context.WithTimeout(ctx, 10*stallLimit)
	defer cancel()
	// The peak in a child's rusage can be its parent's, so it is read while the process lives.
	for app.sleep(ctx, samplePeriod) == nil {
		if peak, err := app.pid.peakMB(); err == nil {
			r.PeakMB = peak
		}
	}
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	r.Records, r.Seconds = j.records, time.Since(start).Seconds()
	if app.err != nil {
		return r, app.err
	}
	r.AppCPU = (app.cmd.ProcessState.UserTime() + app.cmd.ProcessState.SystemTime()).Seconds()
	for _, file := range j.outputs {
		err = errors.Join(err, file.check(at.dir))
	}
	return r, err
}

func (f outputFile) check(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, f.name))
	if err != nil {
		return err
	}
	var got digest
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		if f.content == nil {
			got.add(nil, line)
		} else {
			got.add(f.content(line))
		}
	}
	return got.check(f.name, f.want)
}
