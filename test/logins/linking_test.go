package logins

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestOnlyAProgramThatAsksForALoginLinksIt(t *testing.T) {
	const (
		awsSDK      = "github.com/aws/"
		awsSASL     = "github.com/twmb/franz-go/pkg/sasl/aws"
		credentials = "golang.org/x/oauth2/clientcredentials"
		beamSDK     = "github.com/apache/beam/sdks/v2/go/pkg/beam\n"
	)
	for packages, want := range map[string][]string{
		". ./kafkaio ./dlq ./runner ./weirtest": {beamSDK},
		"./kafkaio/oauth":                       {credentials},
		"./kafkaio/mskiam":                      {awsSDK, awsSASL},
		"./cmd/weir":                            {awsSDK, awsSASL, credentials},
	} {
		list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...)
		list.Dir = "../.."
		out, err := list.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		linked := slices.DeleteFunc([]string{awsSDK, awsSASL, credentials, beamSDK}, func(p string) bool { return !strings.Contains(string(out), "\n"+p) })
		if !slices.Equal(linked, want) {
			t.Errorf("%s links %q, want %q", packages, linked, want)
		}
	}
}
