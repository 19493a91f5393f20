package process

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestARestoreWaitsOnlyForAMarkerThatIsStillToCome(t *testing.T) {
	// A poll is written as its records: a change, a marker or a note.
	attrs := map[rune]kgo.RecordAttrsOpts{'c': {Transactional: true}, 'm': {Transactional: true, Control: true}, 'n': {}}
	for _, c := range []struct {
		polls []string
		waits bool
	}{
		{[]string{"ccm"}, false},
		{[]string{"n"}, false},
		{[]string{"cc", "mn"}, false},
		{[]string{"cc", "n", "m"}, false},
		{[]string{"cmc"}, true},
		{[]string{"cn"}, true},
		{[]string{"c", "", "n"}, true},
	} {
		waits := false
		for _, poll := range c.polls {
			var records []*kgo.Record
			for _, kind := range poll {
				records = append(records, &kgo.Record{Attrs: kgo.NewRecordAttrs(attrs[kind])})
			}
			waits = endsInTransaction(waits, records)
		}
		if waits != c.waits {
			t.Errorf("after the polls %q, waiting is %v", c.polls, waits)
		}
	}
}
