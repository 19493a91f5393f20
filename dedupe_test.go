package weir_test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

var (
	dedupeEvents = weir.DedupeFn(eventKey)
	dedupeTexts  = weir.DedupeFn(strings.ToLower)
	keyOfEvent   = weir.MapFn(func(e event) (string, error) { return e.Key[len(e.Key)-1:], nil })
)

func TestDedupeDropsWhatWasSeenWithinTheSpan(t *testing.T) {
	j := newJob(t)
	long := strings.Repeat("k", 300)
	in := events(j, "a 0 x", "a 10 x", "b 0 x", "b 11 x", "c 5 x", "c 5 x", "c 5 x", "d 0 keyless", long+"e 0 x", long+"e 1 x", long+"f 1 x")
	kept, failures := collectResult(j, weir.Apply(weir.Apply(in, "Dedupe", dedupeEvents(10*time.Second)), "Key", keyOfEvent))
	result := ptest.RunAndValidate(t, j.pipeline)

	kept.want("a", "b", "b", "c", "e", "f")
	wantOrigins(failures, "Dedupe from d 0 keyless")
	counts := map[string]int64{}
	for _, c := range result.Metrics().AllMetrics().Counters() {
		counts[c.Namespace()+" "+c.Name()] += c.Result()
	}
	if counts["weir.drops Dedupe"] != 4 || counts["weir.failures Dedupe"] != 1 {
		t.Errorf("got the counters %v", counts)
	}
}

func TestDedupeKeepsAnOriginThatStartsAtIt(t *testing.T) {
	j := newJob(t)
	unique := weir.Apply(start(j, "a", "a", "b").WithOrigin(verbatim), "Dedupe", dedupeTexts(0))
	kept := collect[string](j, unique.Result().Output)
	_, failures := collectResult(j, weir.Apply(unique, "Report", reportText))
	j.run()

	kept.want("a", "b")
	wantFailures(failures, "Report(a) from a", "Report(b) from b")
	wantRefused(t, unique, dedupeTexts(-time.Second), "span of -1s is negative")
}
