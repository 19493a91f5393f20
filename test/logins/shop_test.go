//go:build kafka

package logins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// shop is a job that makes every kind of topic that Weir has. Its last step fails at "bad" orders until it is mended.
type shop struct {
	*harness.Job
	id               string
	in, out, letters harness.Topic
}

var (
	mended    atomic.Bool
	textOf    = weir.MapFn(func(r kafkaio.Record) (string, error) { return string(r.Value), nil })
	eachOnce  = weir.DedupeFn(func(order string) string { return order })
	checkText = weir.MapFn(func(order string) (kafkaio.Record, error) {
		if strings.HasPrefix(order, "bad") && !mended.Load() {
			return kafkaio.Record{}, errors.New("it is bad")
		}
		return kafkaio.Record{Value: []byte(order)}, nil
	})
)

// newShop takes the word by which testdata/ServicePolicy.java chooses its rules.
func newShop(t *testing.T, service string) shop {
	mended.Store(false)
	j := harness.NewJob(t, 2)
	j.Opts.ApplicationID = service + "-" + j.Opts.ApplicationID
	return shop{j, j.Opts.ApplicationID, j.CreateTopic("in", 2), j.CreateTopic("out", 1), j.CreateTopic("dlq", 1)}
}

func (s shop) build(cluster kafkaio.Cluster) shop {
	in := weir.Of[kafkaio.Record](s.S, kafkaio.Read(s.S, cluster, s.in.Name)).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
	orders := weir.Apply(weir.Apply(weir.Apply(in, "Text", textOf), "Check", checkText), "Again", textOf)
	records := weir.Apply(weir.Apply(orders, "Once", eachOnce(time.Hour)), "Encode", checkText)
	dlq.Write(s.S, cluster, s.letters.Name, dlq.EndInTopic(s.S, cluster, s.out.Name, records))
	return s
}

var command = sync.OnceValue(func() string {
	binary := filepath.Join(node.dir, "weir")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/weir").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the command: %v\n%s", err, out))
	}
	return binary
})

// weirCommand is `weir` with its connection in a variable, as in a container.
func weirCommand(ctx context.Context, config clientConfig, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command(), strings.Fields(line)...)
	cmd.Env = append(os.Environ(), "WEIR_CLIENT_CONFIG="+string(config))
	return cmd
}

// weir runs a command on the shop or its dead letters, which must end with the status and print the parts.
func (s shop) weir(config clientConfig, line string, status int, parts ...string) string {
	s.T.Helper()
	if strings.HasPrefix(line, "app") {
		line += " --application-id " + s.id
	} else {
		line += " --topic " + s.letters.Name
	}
	ctx, cancel := context.WithTimeout(s.T.Context(), harness.HangLimit)
	defer cancel()
	cmd := weirCommand(ctx, config, line)
	out, err := cmd.CombinedOutput()
	requireNoSecret(s.T, string(out))
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(out), part) }) {
		s.T.Errorf("weir %s ended with %v, want status %d and %q:\n%s", line, err, status, parts, out)
	}
	return string(out)
}
