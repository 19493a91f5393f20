package spec

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWhichTimestampsATopicsRulesRefuse(t *testing.T) {
	const after, before, both, none = "message.timestamp.after.max.ms", "message.timestamp.before.max.ms", "message.timestamp.difference.max.ms", "9223372036854775807"
	now := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	hourAhead, old := map[string]string{after: "3600000", before: none}, map[string]string{both: "1000", before: "60000", after: none}
	for _, c := range []struct {
		settings map[string]string
		at       time.Time
		refusal  string
	}{
		{hourAhead, time.Time{}, ""},
		{hourAhead, time.Unix(0, 0), ""},
		{hourAhead, now.Add(time.Hour - 10*time.Second), ""},
		{hourAhead, now.Add(time.Hour - 9*time.Second), "ahead of the clock for the topic's " + after + " of 3600000"},
		{old, now.Add(900 * time.Millisecond), ""},
		{old, now.Add(901 * time.Millisecond), both},
		{old, now.Add(-54 * time.Second), ""},
		{old, now.Add(-55 * time.Second), "behind the clock for the topic's " + before},
		{map[string]string{after: "1000", "message.timestamp.type": "LogAppendTime"}, now.Add(time.Hour), ""},
		{map[string]string{"compression.type": "producer"}, time.Unix(-1, 0), ""},
		{map[string]string{"compression.type": "gzip"}, time.Unix(0, 0), ""},
		{map[string]string{"compression.type": "gzip"}, time.Unix(-1, 0), "before 1970"},
		{nil, now.AddDate(100, 0, 0), ""},
		{nil, now.AddDate(300, 0, 0), "year 2324"},
	} {
		var rules Rules
		rules.BoundTimes(c.settings)
		if err := rules.CheckTimestamp(c.at, now); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%v under %v: got %v, want %q", c.at, c.settings, err, c.refusal)
		}
	}
}
