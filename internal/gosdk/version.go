package gosdk

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core"
)

const (
	beamModule = "github.com/apache/beam/sdks/v2"
	// supportedBeam is the release against which beaminternals.go is tested. Weir's
	// go.mod requires it, so a program has this one or a newer one unless it replaces the module.
	supportedBeam = "v2.78.0"

	useSupportedBeam = "build the program with the Beam release that Weir supports (go get " + beamModule + "@" + supportedBeam + "), or upgrade Weir"
)

// WarnOfNewerBeam logs a warning if the program is built with a newer Beam SDK than Weir supports.
func WarnOfNewerBeam(log *slog.Logger) {
	build, _ := debug.ReadBuildInfo()
	warnOfNewerBeam(log, build, core.SdkVersion)
}

func warnOfNewerBeam(log *slog.Logger, build *debug.BuildInfo, sdkVersion string) {
	if version, newer := newerBeam(build, sdkVersion); newer {
		log.Warn("the Beam SDK is newer than this Weir supports, so the job may be refused, run slower, or name the wrong step in an error; "+useSupportedBeam,
			"beam", version, "supported", supportedBeam)
	}
}

// newerBeam returns the version of the program's Beam SDK, if it is newer than supportedBeam.
//
// The module's version is the most exact. But a build may record none, a fork numbers its
// own, and a commit's pseudo-version follows the last tag on its branch, however old that is.
// So the version that the SDK's source states, such as "2.79.0.dev", counts too.
func newerBeam(build *debug.BuildInfo, sdkVersion string) (version string, newer bool) {
	for _, version := range []string{moduleVersion(build), "v" + sdkVersion} {
		if slices.Compare(releaseOf(version), releaseOf(supportedBeam)) > 0 {
			return version, true
		}
	}
	return "", false
}

// moduleVersion is empty if the build does not say, or if a directory or a fork stands in for Beam.
func moduleVersion(build *debug.BuildInfo) string {
	if build == nil {
		return ""
	}
	for _, module := range build.Deps {
		switch {
		case module.Path != beamModule:
		case module.Replace == nil:
			return module.Version
		case module.Replace.Path == beamModule:
			return module.Replace.Version
		}
	}
	return ""
}

// releaseOf returns the three numbers that a version starts with, or nil. A release candidate counts as its release.
func releaseOf(version string) []int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "v%d.%d.%d", &major, &minor, &patch); err != nil {
		return nil
	}
	return []int{major, minor, patch}
}
