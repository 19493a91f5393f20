package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func wantStoredAs[E DeathEntry](t *testing.T, entry E, text string) {
	t.Helper()
	stored := "\x01" + text
	if got := string(EncodeDeathEntry(entry)); got != stored {
		t.Errorf("a %T is stored as %q, want %q", entry, got, stored)
	}
	got, err := ParseDeathEntry[E]([]byte(stored))
	if diff := cmp.Diff(entry, got); err != nil || diff != "" {
		t.Errorf("a %T was read with %v\n%s", entry, err, diff)
	}
	if _, err := ParseDeathEntry[E]([]byte(stored[:len(stored)-1])); err == nil {
		t.Errorf("a %T that is cut short was read", entry)
	}
}

func TestTheFormatOfDeathsIsPinned(t *testing.T) {
	group := CallGroup{Stage: "s", Fine: true, Cell: 1, Inputs: []byte("12345678"), Deaths: 2}
	const groupText = `{"stage":"s","fine":true,"cell":1,"inputs":"MTIzNDU2Nzg=","deaths":2}`
	wantStoredAs(t, Suspects{Groups: []CallGroup{group}}, `{"groups":[`+groupText+`]}`)
	wantStoredAs(t,
		Deaths{Owner: "o", Count: 1, Strays: 10, Longest: 11, Group: &group, Alone: &Accused{Nth: -1}, Quiet: 2, StuckParts: 3, Accused: []Accused{{
			ID: 1<<64 - 1, Step: "Parse", Name: "n", Value: 4, Input: 5, Nth: 6, Steady: true, Varies: true,
			Deaths: 7, Alone: 8, Ran: time.Millisecond, Programs: []uint64{9}, Skip: true, Stuck: true,
		}}},
		`{"owner":"o","count":1,"strays":10,"longest":11,"group":`+groupText+`,"alone":{"id":0,"step":"","name":"","input":0,"nth":-1},"quiet":2,`+
			`"accused":[{"id":18446744073709551615,"step":"Parse","name":"n","value":4,"input":5,"nth":6,"steady":true,"varies":true,`+
			`"deaths":7,"alone":8,"ran":1000000,"programs":[9],"skip":true,"stuck":true}],"stuck_parts":3}`)
	wantStoredAs(t, Verdicts{Skipped: []uint64{1}, InARow: map[string]int{"Parse": 2}}, `{"skipped":[1],"in_a_row":{"Parse":2}}`)
	wantStoredAs(t, StuckElement{ID: 1, Cause: "c", Text: "t", Encoded: []byte("e"), Record: []byte("r")},
		`{"id":1,"cause":"c","text":"t","encoded":"ZQ==","record":"cg=="}`)

	if got := strings.Join([]string{DeathsKey, SuspectsKey, VerdictsKey, StuckPartKey(258)}, " "); got != "xd xs xv xe\x00\x00\x01\x02" {
		t.Errorf("the keys are %q", got)
	}
}

func TestDeathsOfALaterVersionAreNotRead(t *testing.T) {
	if _, err := ParseDeathEntry[Deaths]([]byte("\x02{}")); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}
