package runner

import (
	"flag"
	"log/slog"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Options is public and config.Options is not, so a new option must be written into both.
func TestEveryOptionReachesTheProcess(t *testing.T) {
	given := Options{
		BootstrapServers: []string{"127.0.0.1:1"}, ClientConfig: "client.properties", ApplicationID: "shop", Parallelism: 3, ReplicationFactor: 2,
		CommitInterval: time.Second, CommitGap: time.Millisecond, MaxBundleSize: 7, SessionTimeout: time.Minute, TransactionTimeout: time.Hour,
		StateDir: "state", Standbys: 2, MemoryBudget: 1 << 30, DeathsToConvict: 7, StuckLimit: time.Minute, Logger: slog.New(slog.DiscardHandler),
		Rescale: true, DropState: []string{"Old"}, RenameState: []string{"A=B"}, Check: true,
	}
	got, err := given.config()
	if err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(given).Fields() {
		switch twin := reflect.ValueOf(got).FieldByName(field.Name); {
		case slices.Contains([]string{"HTTP", "Pprof", "Monitor"}, field.Name): // The runner serves the status page itself.
		case value.IsZero():
			t.Errorf("this test gives %s no value", field.Name)
		case !twin.IsValid() || !reflect.DeepEqual(twin.Interface(), value.Interface()):
			t.Errorf("%s is %v, and reaches the process as %v", field.Name, value, twin)
		}
	}
}

func TestEveryOptionHasItsFlag(t *testing.T) {
	wordStart := regexp.MustCompile(`([a-z])([A-Z])`)
	for field := range reflect.TypeFor[Options]().Fields() {
		name := "weir_" + strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))
		if wanted := field.Type.Kind() != reflect.Pointer; wanted != (flag.Lookup(name) != nil) {
			t.Errorf("the option %s should have the flag --%s: %v", field.Name, name, wanted)
		}
	}
}
