package runner

import (
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
)

// start stands for a new process with these variables and arguments.
func start(t *testing.T, variables map[string]string, args ...string) Options {
	set, values := flag.CommandLine, commandLine
	t.Cleanup(func() {
		flag.CommandLine, commandLine = set, values
		lastEnvironment.Store(nil)
	})
	flag.CommandLine, commandLine = flag.NewFlagSet("", flag.ContinueOnError), flagValues{}
	commandLine.define(flag.CommandLine)
	for name, value := range variables {
		t.Setenv(name, value)
	}
	if err := flag.CommandLine.Parse(args); err != nil {
		t.Fatal(err)
	}
	return FlagOptions()
}

func TestEveryFlagHasItsVariable(t *testing.T) {
	samples := map[string]string{"": "true", "int": "3", "duration": "2s", "size": "1GiB"}
	variables, args := map[string]string{}, []string{}
	flag.VisitAll(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "weir_") {
			return
		}
		kind, _ := flag.UnquoteUsage(f)
		value, known := samples[kind]
		if !known {
			value = "a,b"
		}
		variables[variableOf(f)], args = value+" \r\n", append(args, "--"+f.Name+"="+value)
		// Kubernetes makes the first two forms for each service, and Weir's scripts and tests use the others.
		if name := variableOf(f) + "_"; slices.ContainsFunc([]string{"_PORT_", "_SERVICE_", "WEIR_KAFKA_", "WEIR_TEST_"}, func(part string) bool { return strings.Contains(name, part) }) {
			t.Errorf("the variable of --%s may be set for another reason", f.Name)
		}
	})
	want, got := start(t, nil, args...), start(t, variables)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-flags +variables):\n%s", diff)
	}
	for field, value := range reflect.ValueOf(got).Fields() {
		if value.IsZero() && field.Type.Kind() != reflect.Pointer {
			t.Errorf("no variable sets %s", field.Name)
		}
	}
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	got := start(t, map[string]string{
		"WEIR_PARALLELISM": "not read", "WEIR_RESCALE": "true", "WEIR_DROP_STATE": "A", "WEIR_RENAME_STATE": "A,1=B; C=D;", "WEIR_COMMIT_INTERVAL": "1s", "WEIR_STANDBYS": "",
		"WEIR_PORT": "tcp://127.0.0.1:80", "WEIR_HTTP_PORT": "tcp://127.0.0.1:8080", "WEIR_KAFKA_DIR": "node",
	}, "--weir_parallelism=2", "--weir_rescale=false", "--weir_drop_state=B")
	want := Options{Parallelism: 2, DropState: []string{"B"}, RenameState: []string{"A,1=B", "C=D"}, CommitInterval: time.Second}
	if diff := cmp.Diff(want, got); diff != "" || lastEnvironment.Load().err != nil {
		t.Errorf("%v (-want +got):\n%s", lastEnvironment.Load().err, diff)
	}
	if diff := cmp.Diff(want, FlagOptions()); diff != "" {
		t.Errorf("the second time (-want +got):\n%s", diff)
	}
}

func TestABadVariableIsAnErrorThatNamesIt(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"WEIR_PARALLELISM", "four", `WEIR_PARALLELISM cannot be "four": want a whole number`},
		{"WEIR_COMMIT_INTERVAL", "100", `WEIR_COMMIT_INTERVAL cannot be "100": want a time with its unit`},
		{"WEIR_RESCALE", "yes", `WEIR_RESCALE cannot be "yes": want true or false`},
		{"WEIR_MEMORY_BUDGET", "much", `WEIR_MEMORY_BUDGET cannot be "much": want a size`},
		{"WEIR_PARALLELISM", "-1", "comes from the environment variable WEIR_PARALLELISM"},
		{"WEIR_APPLICATION_ID", "my shop", "comes from the environment variable WEIR_APPLICATION_ID"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := Run(t.Context(), beam.NewPipeline(), start(t, map[string]string{c.name: c.value})); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
