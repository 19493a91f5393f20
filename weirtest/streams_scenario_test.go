//go:build streams

package weirtest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scenario is one operation and its input, which both Kafka Streams and Weir can run. Times are in milliseconds.
type scenario struct {
	Operation operation
	Keep      keep
	// Earliest and Latest are a join's span, as for Joiner.Between.
	Earliest, Latest int64
	// Size is that of a window, or the gap of a session.
	Size int64
	// Grace is Kafka Streams' grace period, and History how long a versioned table keeps its versions.
	Grace, History int64
	// Backlog is in the topics at the start. Inputs come afterwards, one at a time.
	Backlog, Inputs []input

	// Only Weir's side has the rest.
	watermarks watermarks
	// graceInReads makes Grace the reads' OutOfOrder, and not the step's AllowedLateness.
	graceInReads bool
}

// tolerances divides the grace between Weir's reads and its step.
func (sc scenario) tolerances() (outOfOrder, lateness int64) {
	if sc.graceInReads {
		return sc.Grace, 0
	}
	return 0, sc.Grace
}

type operation string

const (
	streamJoin     operation = "join"
	plainTable     operation = "table"
	globalTable    operation = "global table"
	versionedTable operation = "versioned table"
	windowCount    operation = "count"
	sessionCount   operation = "sessions"
)

// keep says which unmatched elements a join or a lookup gives.
type keep string

const (
	inner     keep = "inner"
	leftOuter keep = "left"
	fullOuter keep = "outer"
)

// watermarks says what moves Weir's watermark.
type watermarks string

const (
	// The records do, as in production. Each topic has one partition, as it has in Kafka Streams' driver.
	byRecords watermarks = "by records"
	// The test holds it at the highest time of any stream, which is Kafka Streams' stream time. State is then
	// freed as early as it ever could be. Topics have several partitions.
	atStreamTime watermarks = "at stream time"
)

// input is a record of the topic left or right. A table is on the right.
type input struct {
	Topic      string
	Key, Value *string
	Time       int64
}

// null stands for a null key or value in onLeft and onRight.
const null = "null"

func onLeft(key, value string, at int64) input { return input{"left", orNull(key), orNull(value), at} }
func onRight(key, value string, at int64) input {
	return input{"right", orNull(key), orNull(value), at}
}

func orNull(text string) *string {
	if text == null {
		return nil
	}
	return &text
}

// output is a result with its timestamp.
type output struct {
	Key, Value string
	Time       int64
}

// none stands for the missing side of an unmatched element.
const none = "none"

// sides splits the value of a join or a lookup, which is "left+right".
func (o output) sides() (left, right string) {
	left, right, _ = strings.Cut(o.Value, "+")
	return left, right
}

// outcome is all that a side has made of a scenario.
type outcome struct {
	Outputs []output
	// Dropped is Kafka Streams' metric dropped-records-total, and Stopped says that an exception has ended its task.
	Dropped int
	Stopped bool
	// Failures are Weir's, each as its type and its origin's value.
	Failures []string
}

func (o outcome) lines() (lines []string) {
	for _, out := range o.Outputs {
		lines = append(lines, fmt.Sprintf("%s=%s at %d", out.Key, out.Value, out.Time))
	}
	if o.Dropped > 0 {
		lines = append(lines, fmt.Sprint("dropped ", o.Dropped))
	}
	if o.Stopped {
		lines = append(lines, "stopped")
	}
	return append(lines, o.Failures...)
}

// runOnKafkaStreams takes all scenarios at once, because a JVM is slow to start.
func runOnKafkaStreams(t *testing.T, scenarios []scenario) (outcomes []outcome) {
	t.Helper()
	const libraries = "../bench/streams/target/lib"
	if _, err := os.Stat(libraries); err != nil {
		t.Fatalf("%v; `make test-streams` downloads Kafka Streams", err)
	}
	dir := t.TempDir()
	in, out := filepath.Join(dir, "scenarios.json"), filepath.Join(dir, "outcomes.json")
	data, err := json.Marshal(scenarios)
	if err == nil {
		err = os.WriteFile(in, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", libraries+"/*", "testdata/Scenarios.java", in, out, filepath.Join(dir, "state"))
	if log, err := java.CombinedOutput(); err != nil {
		t.Fatalf("java: %v\n%s", err, log)
	}
	if data, err = os.ReadFile(out); err == nil {
		err = json.Unmarshal(data, &outcomes)
	}
	if err != nil || len(outcomes) != len(scenarios) {
		t.Fatalf("Kafka Streams gave %d outcomes for %d scenarios (%v)", len(outcomes), len(scenarios), err)
	}
	return outcomes
}
