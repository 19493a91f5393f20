//go:build release

package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheCurrentCommandShowsAndSeeksWhatAReleaseGoesOnFrom(t *testing.T) {
	t.Parallel()
	a := newApplication(t)
	left := a.runReleaseToMidWindow()
	app := func(line string, parts ...string) {
		t.Helper()
		got := a.weir(current, slices.Concat([]string{"app"}, strings.Fields(line), []string{"--application-id", a.id})...)
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %s:\n%s", line, part, got)
			}
		}
		if strings.Contains(got, `"undecoded"`) {
			t.Errorf("%s has values that it cannot decode:\n%s", line, got)
		}
	}
	user, total := a.model.payments[0].name(), 0
	for _, p := range a.model.payments {
		if p.name() == user && !p.garbled {
			total += p.amount
		}
	}
	app("state", fmt.Sprintf(`"step":"Accounts/main.accountFn","kind":"stateful DoFn","keys":%d,`, users))
	app("state --key "+user,
		fmt.Sprintf(`{"name":"total","kind":"combining","window":null,"values":{"count":1,"items":[{"value":%d}]}}`, total),
		`{"name":"statement","clock":"event time","due":"1970-01-01T00:03:20.000Z"`, `"Headers":[{"Key":"till"`,
		`{"step":"Sessions/CoGBK"`, `"window":{"start":"1970-01-01T00:01:00.000Z","end":"1970-01-01T00:02:00.000Z"}`)

	// The release must pass over a payment, which the output would show, and find every window as it has left it.
	passed := &kgo.Record{Topic: a.input, Key: []byte(user), Value: fmt.Appendf(nil, "%d,7", stopSecond+1)}
	check(t, a.broker.client.ProduceSync(t.Context(), passed).FirstErr())
	app("seek --yes --to-end --topic "+a.input+" --watermark 1970-01-01T00:01:20Z", `"read_again":0,"passed_over":1,"watermark":{"to":"1970-01-01T00:01:20.000Z","from":"`)
	if s := a.status(released); s.SourceLag == nil || *s.SourceLag != 0 {
		t.Errorf("the release should find no lag: %s", a.weir(released, a.statusArgs()...))
	}
	p := a.start(released, left.stateDir)
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(p))
	a.requireOutput()
}
