package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

func wantOneLine(t *testing.T, o outcome, status int, part string) {
	t.Helper()
	if o.status != status || o.stdout != "" || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, part) {
		t.Errorf("got %+v, want status %d and one line with %q", o, status, part)
	}
}

func TestAWrongCommandLineGivesOneLineAndStatus2(t *testing.T) {
	for line, want := range map[string]string{
		"brokr":                      `did you mean "broker"`,
		"dlq replai":                 `did you mean "replay"`,
		"dlq stats --topik t":        "unknown flag: --topik (see 'weir dlq stats --help')",
		"dlq stats":                  "--topic needs",
		"dlq stats --topic t":        "--bootstrap-servers is required",
		"dlq list --topic a/b":       "a topic's name",
		"dlq list --since tuesday":   "an age such as",
		"dlq list --limit -1":        "--limit",
		"dlq show --topic t 17":      "partition@offset",
		"dlq replay --topic t --to=": "--to needs",
		"broker --topic t:0":         "number of partitions",
		"broker --port 70000":        "--port",

		"dlq list --topic t --since 1h --until 2h": "is not before",
		"dlq replay --topic t --to t":              "--to must be",
		"dlq replay --topic t --ledger-topic t":    "--ledger-topic must not",
		"dlq replay --topic t --max-attempts 0":    "at least 1",
	} {
		wantOneLine(t, weir(t.Context(), strings.Fields(line)...), exitUsage, want)
	}
}

func TestAFailureGivesOneLineAndStatus1(t *testing.T) {
	f := newFixture(t)
	missing := f.prefix + "missing"
	wantOneLine(t, weir(t.Context(), f.args("stats", "--topic", missing)...), exitFailed, "does not exist")
	equal(t, f.exists(missing), false)
	wantOneLine(t, weir(t.Context(), f.args("stats", "--client-config", filepath.Join(t.TempDir(), "none"))...), exitFailed, "no such file")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	f.addr = listener.Addr().String()
	_, port, _ := net.SplitHostPort(f.addr)
	wantOneLine(t, weir(t.Context(), "broker", "--port", port), exitFailed, "already in use")
	f.check(listener.Close())
	wantOneLine(t, weir(t.Context(), f.args("stats")...), exitFailed, "unreachable")
}

func TestTheClientConfigCanNameTheBrokers(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 0))
	path := filepath.Join(t.TempDir(), "client.properties")
	f.check(os.WriteFile(path, []byte("bootstrap.servers="+f.addr), 0o600))
	contains(t, weir(t.Context(), "dlq", "replay", "--client-config", path, "--topic", f.dlq).stdout, "1  replayed to")
}

func TestEveryCommandHasHelpWithExamplesThatParse(t *testing.T) {
	newRoot := func() *cobra.Command { return newApp(io.Discard, io.Discard).rootCommand() }
	for commands := []*cobra.Command{newRoot()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		cmd := commands[0]
		contains(t, weir(t.Context(), append(strings.Fields(cmd.CommandPath())[1:], "--help")...).stdout, "Examples:\n  "+cmd.CommandPath())
		for example := range strings.Lines(cmd.Example) {
			example, _, _ = strings.Cut(example, "|")
			found, flags, err := newRoot().Find(strings.Fields(example)[1:])
			if err == nil {
				err = found.ParseFlags(flags)
			}
			if err != nil || found.HasSubCommands() {
				t.Errorf("%q is no command line: %v", example, err)
			}
		}
	}
}

func TestVersionAndCompletion(t *testing.T) {
	f := newFixture(t)
	equal(t, weir(t.Context(), "--version").stdout, "weir "+version()+"\n")
	contains(t, weir(t.Context(), "completion", "bash").stdout, "__start_weir")
	contains(t, weir(t.Context(), "__complete", "dlq", "re").stdout, "replay")
	equal(t, weir(t.Context(), "__complete", "dlq", "list", "--bootstrap-servers", f.addr, "--topic", f.prefix+"d").stdout, f.dlq+"\n:4\n")
}

func TestTheBrokerCreatesTopicsAndKeepsThemInItsDirectory(t *testing.T) {
	dir := t.TempDir()
	for offset := range int64(2) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		printed, stdout := io.Pipe()
		status := make(chan int, 1)
		go func() {
			defer stdout.Close()
			status <- newApp(stdout, io.Discard).main(ctx, []string{"broker", "--port", "0", "--data-dir", dir, "--topic", "a:3,b", "--json"})
		}()
		line, _ := bufio.NewReader(printed).ReadBytes('\n')
		var ready struct {
			Addr string `json:"bootstrap_servers"`
		}
		f := &fixture{T: t}
		f.check(json.Unmarshal(line, &ready))
		contains(t, string(line), `"127.0.0.1:`, `"topics":[{"name":"a","partitions":3},{"name":"b","partitions":1}]`)
		f.addr = ready.Addr
		f.client = f.connect()
		a, err := conn.DescribeTopic(ctx, f.client, "a")
		f.check(err)
		equal(t, a.Partitions, 3)
		record := &kgo.Record{Topic: "b"}
		f.produce(record)
		equal(t, record.Offset, offset)
		interrupt()
		equal(t, <-status, 0)
	}
	wantOneLine(t, weir(t.Context(), "broker", "--port", "0", "--data-dir", dir, "--topic", "a:2"), exitFailed, "exists with 3 partitions")
}
