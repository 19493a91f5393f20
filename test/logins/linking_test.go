package logins

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func dependencies(t *testing.T, packages string) string {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...)
	list.Dir = "../.."
	out, err := list.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestTheLoginsLinkNothingOfBeam(t *testing.T) {
	if strings.Contains(dependencies(t, "./kafkaio/oauth ./kafkaio/mskiam"), "github.com/apache/beam") {
		t.Error("they do, and the weir command links them")
	}
}

func TestOnlyAProgramThatAsksForALoginLinksIt(t *testing.T) {
	const (
		awsSDK      = "github.com/aws/"
		awsSASL     = "github.com/twmb/franz-go/pkg/sasl/aws"
		credentials = "golang.org/x/oauth2/clientcredentials"
	)
	for packages, want := range map[string][]string{
		". ./kafkaio ./dlq ./runner ./weirtest": {},
		"./kafkaio/oauth":                       {credentials},
		"./kafkaio/mskiam":                      {awsSDK, awsSASL},
		"./cmd/weir":                            {awsSDK, awsSASL, credentials},
	} {
		all := dependencies(t, packages)
		linked := slices.DeleteFunc([]string{awsSDK, awsSASL, credentials}, func(p string) bool { return !strings.Contains(all, "\n"+p) })
		if !slices.Equal(linked, want) {
			t.Errorf("%s links %q, want %q", packages, linked, want)
		}
	}
}
