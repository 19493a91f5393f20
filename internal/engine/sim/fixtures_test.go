package sim_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/wire"
)

var update = flag.Bool("update", false, "write the fixtures of the current format version again, which is allowed only until it is released")

var currentFixtures = fmt.Sprint("v", wire.NewestVersion)

// fixture is a file testdata/<version>/<application>-<moment>.json.gz.
type fixture struct {
	path string
	app  application
	sim.Snapshot
}

func loadFixtures(t testing.TB, versions string) []fixture {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", versions, "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures in testdata/%s (%v)", versions, err)
	}
	apps := applications(t)
	all := make([]fixture, len(paths))
	for i, path := range paths {
		app := slices.IndexFunc(apps, func(a application) bool { return strings.HasPrefix(filepath.Base(path), a.name+"-") })
		if app < 0 {
			t.Fatalf("%s has no application", path)
		}
		packed, err := os.ReadFile(path)
		must(t, err)
		text, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		all[i].path, all[i].app = filepath.ToSlash(path), apps[app]
		must(t, json.NewDecoder(text).Decode(&all[i].Snapshot))
	}
	return all
}

// featuresOf lists a snapshot's state spaces by their letters, and the kinds of its unread frames as digits.
func featuresOf(t testing.TB, s sim.Snapshot) string {
	t.Helper()
	var found []byte
	for _, slot := range s.Slots {
		for _, e := range slot.Changelog {
			found = append(found, e.Key[0])
		}
		for _, record := range slot.Inbox {
			frames, err := wire.Unpack(record, len(s.Slots))
			must(t, err)
			for f := (wire.Frame{}); frames.More(); {
				must(t, frames.Next(&f))
				found = append(found, '0'+byte(f.Kind))
				if f.Edge != 0 {
					found = append(found, '1') // The frame that names an edge is not passed on.
				}
			}
		}
	}
	slices.Sort(found)
	return string(slices.Compact(found))
}

// variety counts the pairs of a space and an operator that a snapshot has.
func variety(s sim.Snapshot) int {
	prefixes := map[string]bool{}
	for _, slot := range s.Slots {
		for _, e := range slot.Changelog {
			prefixes[string(e.Key[:min(len(e.Key), wire.PrefixSize)])] = true
		}
	}
	return len(prefixes)
}

// findMoment runs an application until a commit leaves all the needed features, and
// returns the most varied such moment of that run. A third of the input is still to come.
func findMoment(t *testing.T, app application, needs string) sim.Snapshot {
	var best sim.Snapshot
	cfg := app.Config
	cfg.OnCommit = func(c *sim.Cluster) {
		s := c.Snapshot()
		if strings.Trim(needs, featuresOf(t, s)) == "" && len(c.Config.Input) >= len(app.Input)/3 && variety(s) > variety(best) {
			best = s
		}
	}
	for cfg.Seed = 0; cfg.Seed < 100; cfg.Seed++ {
		_, err := sim.New(cfg).Run(t.Context(), 40, 10)
		must(t, err)
		if best.Slots != nil {
			return best
		}
	}
	t.Fatalf("%s never had all of %q at once", app.name, needs)
	return best
}

func writeFixtures(t *testing.T) {
	dir := filepath.Join("testdata", currentFixtures)
	must(t, os.MkdirAll(dir, 0o755))
	for _, app := range applications(t) {
		for moment, needs := range app.moments {
			var packed bytes.Buffer
			text, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
			must(t, err)
			must(t, errors.Join(json.NewEncoder(text).Encode(findMoment(t, app, needs)), text.Close()))
			must(t, os.WriteFile(filepath.Join(dir, app.name+"-"+moment+".json.gz"), packed.Bytes(), 0o644))
		}
	}
}

func TestFixturesOfEveryVersionResumeToTheUndisturbedResult(t *testing.T) {
	if *update {
		writeFixtures(t)
	}
	for _, f := range loadFixtures(t, "v*") {
		t.Run(filepath.Base(filepath.Dir(f.path))+"-"+filepath.Base(f.path), func(t *testing.T) {
			want := undisturbed(t, f.app.Config)
			if len(want) < 2 {
				t.Fatalf("the application has hardly any result: %v", want)
			}
			eachSeed(t, 3, func(t *testing.T, seed uint64) {
				cfg := f.app.Config
				cfg.Seed = seed
				c, err := sim.Resume(cfg, f.Snapshot)
				must(t, err)
				result, err := c.Run(t.Context(), 50, int(seed))
				must(t, err)
				want.mustBe(t, outcomeOf(c, result))
			})
		})
	}
}
