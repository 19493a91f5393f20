//go:build release

package release

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheCurrentCommandReadsTheReportsOfARelease(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	a.runReleaseToMidWindow()

	s := a.status(current)
	if s.State != "stopped" || s.SourceLag == nil || *s.SourceLag != 0 {
		t.Errorf("the application should be stopped with no lag: %s", a.weir(current, a.statusArgs()...))
	}
	atTick := func(w watermark) bool { return w.InputMS == stopSecond*1000+500 }
	if !slices.ContainsFunc(s.Watermarks, atTick) {
		t.Errorf("no watermark is at the last tick: %v", s.Watermarks)
	}
	a.requireSameJSON(a.statusArgs()...)
}

func TestTheCurrentCommandReadsTheLettersAndTheLedgerOfARelease(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	a.runReleaseToMidWindow()
	failed := a.model.failed()
	byStep := groupBy(failed, payment.failedStep)
	if len(byStep) != 2 {
		t.Fatalf("the input should fail in two steps, but fails in %d", len(byStep))
	}

	if diff := cmp.Diff(sorted(failed, payment.letter), a.listLetters(current)); diff != "" {
		t.Errorf("the letters (-want +got):\n%s", diff)
	}
	a.requireSameJSON("dlq", "list", "--topic", a.letters)
	a.requireSameJSON("dlq", "stats", "--topic", a.letters)

	again := a.broker.createTopic(a.id+"-again", 1)
	for _, replay := range []struct {
		build  build
		filter []string
		want   replayed
	}{
		{released, []string{"--step", "Parse"}, replayed{Replayed: len(byStep["Parse"])}},
		{current, nil, replayed{Replayed: len(byStep["Price"]), Already: len(byStep["Parse"])}},
		{released, nil, replayed{Already: len(failed)}},
	} {
		var got replayed
		args := append([]string{"dlq", "replay", "--topic", a.letters, "--to", again}, replay.filter...)
		check(t, json.Unmarshal([]byte(a.weir(replay.build, args...)), &got))
		if got != replay.want {
			t.Errorf("the %s replay reports %+v, and should report %+v", replay.build.name, got, replay.want)
		}
	}
	content := func(r *kgo.Record) string { return fmt.Sprintf("%s/%s", r.Key, r.Value) }
	want := sorted(failed, func(p payment) string { return content(p.record) })
	if diff := cmp.Diff(want, sorted(a.broker.read(again), content)); diff != "" {
		t.Errorf("the replayed records (-want +got):\n%s", diff)
	}
}

type replayed struct {
	Replayed int
	Already  int `json:"already_replayed"`
}

func (p payment) letter() string {
	return fmt.Sprintf("%s %d@%d %s", p.failedStep(), p.record.Partition, p.record.Offset, p.record.Value)
}

func (a *application) listLetters(b build) []string {
	a.t.Helper()
	var letters lines
	for line := range strings.Lines(a.weir(b, "dlq", "list", "--topic", a.letters)) {
		var letter struct {
			Step   string `json:"pipeline_step"`
			Source struct {
				Partition, Offset int
				Value             []byte `json:"value_base64"`
			}
		}
		check(a.t, json.Unmarshal([]byte(line), &letter))
		letters.add("%s %d@%d %s", letter.Step, letter.Source.Partition, letter.Source.Offset, letter.Source.Value)
	}
	slices.Sort(letters)
	return letters
}

// requireSameJSON fails unless the current command prints all that the released one does. It may print more fields.
func (a *application) requireSameJSON(args ...string) {
	a.t.Helper()
	if lost := without(a.leaves(released, args), a.leaves(current, args)); len(lost) > 0 {
		a.t.Errorf("weir %s no longer prints:\n%s", strings.Join(args, " "), strings.Join(lost, "\n"))
	}
}

// leaves lists every number, string, boolean and null that a command prints, each with its path.
func (a *application) leaves(b build, args []string) []string {
	a.t.Helper()
	var leaves lines
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, field)
			}
		case []any:
			for i, element := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), element)
			}
		default:
			leaves.add("%s = %#v", path, value)
		}
	}
	for i, line := range slices.Collect(strings.Lines(a.weir(b, args...))) {
		var object any
		check(a.t, json.Unmarshal([]byte(line), &object))
		walk(fmt.Sprint("line ", i+1), object)
	}
	return leaves
}

func TestEveryFlagAndCommandOfTheReleaseStillExists(t *testing.T) {
	t.Parallel()
	usage := func(b build) []string { return append(runnerFlags(t, b), commands(t, b)...) }
	promised := usage(released)
	if unseen := without([]string{"-weir_parallelism int", "weir dlq replay --ledger-topic"}, promised); len(unseen) > 0 {
		t.Fatalf("the release's help was misread, since this was not found in it: %q", unseen)
	}
	if lost := without(promised, usage(current)); len(lost) > 0 {
		t.Errorf("these are gone:\n%s", strings.Join(lost, "\n"))
	}
}

var (
	runnerFlag  = regexp.MustCompile(`(?m)^  (-weir_.*)$`)
	commandFlag = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--\S+)`)
	subcommand  = regexp.MustCompile(`(?m)^  (\S+) `)
)

func runnerFlags(t *testing.T, b build) []string {
	help, err := exec.Command(b.program, "--help").CombinedOutput()
	check(t, err)
	return sorted(runnerFlag.FindAllStringSubmatch(string(help), -1), func(match []string) string { return match[1] })
}

// commands lists the command at path and those below it, and each of them again with each of its flags.
func commands(t *testing.T, b build, path ...string) []string {
	help, err := output(b.weir, slices.Concat(path, []string{"--help"})...)
	check(t, err)
	name := strings.Join(append([]string{"weir"}, path...), " ")
	found := []string{name}

	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range commandFlag.FindAllStringSubmatch(flags, -1) {
		found = append(found, name+" "+match[2])
		if short := match[1]; short != "" {
			found = append(found, name+" "+short)
		}
	}
	_, below, _ := strings.Cut(help, "\nAvailable Commands:\n")
	below, _, _ = strings.Cut(below, "\n\n")
	for _, match := range subcommand.FindAllStringSubmatch(below, -1) {
		found = append(found, commands(t, b, slices.Concat(path, match[1:])...)...)
	}
	return found
}
