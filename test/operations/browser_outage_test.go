//go:build browser && kafka && unix

package operations

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

// ownNode is an Apache Kafka node that the test has started, and so may stop.
type ownNode struct {
	t   *testing.T
	dir string
}

// startOwnNode makes the node that of the test's jobs.
func startOwnNode(t *testing.T) ownNode {
	n := ownNode{t, t.TempDir()}
	t.Cleanup(func() { n.script("stop") })
	lines := strings.Fields(n.script("start"))
	t.Setenv("WEIR_TEST_KAFKA", lines[len(lines)-1])
	return n
}

func (n ownNode) script(args ...string) string {
	n.t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(context.WithoutCancel(n.t.Context()), "../../scripts/kafka", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "WEIR_KAFKA_DIR="+n.dir, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1"), &log
	output, err := cmd.Output()
	if err != nil {
		n.t.Fatalf("scripts/kafka %s: %v\n%s", args, err, &log)
	}
	return string(output)
}

func (n ownNode) signal(signal syscall.Signal) {
	n.t.Helper()
	text, err := os.ReadFile(filepath.Join(n.dir, "pid"))
	if err != nil {
		n.t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err == nil {
		err = syscall.Kill(pid, signal)
	}
	if err != nil {
		n.t.Fatal(err)
	}
}

func TestThePageSaysThatApacheKafkaCannotBeReached(t *testing.T) {
	node := startOwnNode(t)
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	p := openStatusPage(j)
	defer j.Stream()()
	parse := p.Step("Parse")
	in.WriteText(0, "good")

	for i, fault := range []struct {
		name        string
		begin, stop func()
	}{
		{"frozen", func() { node.signal(syscall.SIGSTOP) }, func() { node.signal(syscall.SIGCONT) }},
		{"killed", func() { node.script("kill", "1") }, func() { node.script("restart", "1") }},
	} {
		p.AwaitText(parse+" .records", strconv.Itoa(i+1))
		p.AwaitText("#pace.good .verdict", "Keeping up")
		func() {
			fault.begin()
			defer fault.stop()
			// By then the copy has also lost its place in the group.
			p.AwaitText("#notices .bad", `Kafka cannot be reached, since \d\d:\d\d:\d\d UTC \((1[5-9]|[2-5]\d)s\).*`)
			p.AwaitText("#pace.bad .verdict", "Kafka cannot be reached")
			p.AwaitText("#heading .badge.bad", "cut off from Kafka")
			p.AwaitText(`[data-series="lag"] strong`, "unknown")
			p.AwaitText("#sources tbody", `.*unknown.*unknown`)
			if green := p.Texts("header .good, main .good"); len(green) > 0 {
				t.Errorf("with a broker that is %s, these are green: %q", fault.name, green)
			}
			p.Screenshot("-" + fault.name)
		}()
		if log := j.Log.String(); strings.Count(log, "Kafka cannot be reached") <= i {
			t.Errorf("the log says nothing of a broker that is %s:\n%s", fault.name, log)
		}
		p.AwaitText("#heading .badge.good", "running")
		in.WriteText(0, "good")
	}
	p.AwaitText(parse+" .records", "3")
}
