package gosdk

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core"
)

func TestTheSupportedBeamIsTheOneThatGoModRequires(t *testing.T) {
	goMod, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	required := regexp.MustCompile(regexp.QuoteMeta(beamModule) + ` (v\S+)`).FindSubmatch(goMod)
	if required == nil || string(required[1]) != supportedBeam || "v"+core.SdkVersion != supportedBeam {
		t.Errorf("supportedBeam is %s, go.mod has %q and the SDK says %s; see docs/beam.md", supportedBeam, required, core.SdkVersion)
	}
}

func builtWith(version string, replace *debug.Module) *debug.BuildInfo {
	return &debug.BuildInfo{Deps: []*debug.Module{{Path: "example.com/other", Version: "v9.0.0"}, {Path: beamModule, Version: version, Replace: replace}}}
}

// release returns the supported release, moved by some minor and patch versions.
func release(minors, patches int) string {
	n := releaseOf(supportedBeam)
	return fmt.Sprintf("%d.%d.%d", n[0], n[1]+minors, n[2]+patches)
}

func TestOnlyANewerBeamIsReported(t *testing.T) {
	same, older, next, patch, far := release(0, 0), release(-1, 0), release(1, 0), release(0, 1), release(100, 0)
	const commit = "20270102030405-0123456789ab"
	for name, c := range map[string]struct {
		build     *debug.BuildInfo
		sdk, want string
	}{
		"the supported release":              {builtWith("v"+same, nil), same, ""},
		"its release candidate":              {builtWith("v"+same+"-RC1", nil), same, ""},
		"a patch":                            {builtWith("v"+patch, nil), patch, "v" + patch},
		"the next release":                   {builtWith("v"+next, nil), next, "v" + next},
		"the next release's candidate":       {builtWith("v"+next+"-RC1", nil), next, "v" + next + "-RC1"},
		"a number with more digits":          {builtWith("v"+far, nil), far, "v" + far},
		"a commit after the release":         {builtWith("v"+patch+"-0."+commit, nil), same, "v" + patch + "-0." + commit},
		"replaced by a newer release":        {builtWith("v"+same, &debug.Module{Path: beamModule, Version: "v" + next}), next, "v" + next},
		"replaced by the supported release":  {builtWith("v"+next, &debug.Module{Path: beamModule, Version: "v" + same}), same, ""},
		"replaced by an older release":       {builtWith("v"+same, &debug.Module{Path: beamModule, Version: "v" + older}), older, ""},
		"replaced by a commit with no tag":   {builtWith("v"+same, &debug.Module{Path: beamModule, Version: "v2.0.0-" + commit}), next + ".dev", "v" + next + ".dev"},
		"replaced by a fork":                 {builtWith("v"+same, &debug.Module{Path: "example.com/beam/v2", Version: "v" + far}), same, ""},
		"replaced by a directory":            {builtWith("v"+next, &debug.Module{Path: "../beam", Version: "(devel)"}), same, ""},
		"replaced by a newer directory":      {builtWith("v"+same, &debug.Module{Path: "../beam", Version: "(devel)"}), next, "v" + next},
		"no modules in the build's record":   {&debug.BuildInfo{}, next, "v" + next},
		"no record of the build":             {nil, same, ""},
		"no record of the build, and newer":  {nil, next, "v" + next},
		"versions that cannot be understood": {builtWith("(devel)", nil), "unknown", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got, newer := newerBeam(c.build, c.sdk); got != c.want || newer != (c.want != "") {
				t.Errorf("got %q, %v, want %q", got, newer, c.want)
			}
		})
	}
}

func TestTheWarningNamesBothVersionsAndTheWayOut(t *testing.T) {
	var logged strings.Builder
	log, next := slog.New(slog.NewTextHandler(&logged, nil)), release(1, 0)
	WarnOfNewerBeam(log)
	if logged.Len() > 0 {
		t.Errorf("this build was warned of: %s", &logged)
	}
	warnOfNewerBeam(log, builtWith("v"+next, nil), next)
	for _, part := range []string{"level=WARN", "beam=v" + next, "supported=" + supportedBeam, "go get " + beamModule + "@" + supportedBeam} {
		if strings.Count(logged.String(), part) != 1 {
			t.Errorf("the log should have %q once: %s", part, &logged)
		}
	}
}
