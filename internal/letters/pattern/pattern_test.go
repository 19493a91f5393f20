package pattern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func patternsOf(messages ...string) (patterns []string) {
	var s Set
	for _, message := range messages {
		s.Add(message, false)
	}
	for _, kind := range s.Kinds() {
		patterns = append(patterns, fmt.Sprint(kind.Count, " ", kind.Pattern))
	}
	return patterns
}

func TestMessagesThatDifferOnlyInTheirValuesAreOneKind(t *testing.T) {
	for want, messages := range map[string][]string{
		"the order is for … cents, and its payment for …": {"the order is for 5000 cents, and its payment for 500", "the order is for -1.5 cents, and its payment for 1,000"},
		"strconv.Atoi: parsing …: invalid syntax":         {`strconv.Atoi: parsing "a \" b": invalid syntax`, `strconv.Atoi: parsing "": invalid syntax`},
		"invalid character … after the element's key":     {"invalid character 'x' after the element's key", "invalid character '}' after the element's key"},
		"no customer … at …":                              {"no customer C-17850 at 2010-12-01T08:26:00.000Z", "no customer fade-beef-40e3-a2ff-cafe at 2011-01-09T23:00:00+01:00"},
		"dial tcp …: refused for …":                       {"dial tcp 10.0.0.4:5432: refused for a@example.com", "dial tcp db-2.example.com:80: refused for b.c@example.org"},
		"there is no rate for … today":                    {"there is no rate for France today", "there is no rate for Spain today", "there is no rate for Norway today"},
	} {
		if got := patternsOf(messages...); !slices.Equal(got, []string{fmt.Sprint(len(messages), " ", want)}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTwoCausesThatDifferInOneWordStayApart(t *testing.T) {
	got := patternsOf("order 1 lacks its time", "order 2 lacks its amount", "order 3 lacks its time")
	if want := []string{"2 order … lacks its time", "1 order 2 lacks its amount"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoMessageIsLostWhenThereAreTooManyKinds(t *testing.T) {
	var s Set
	for i := range mostKinds + 5 {
		word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		s.Add(word+" "+word, i%2 == 0)
	}
	var count, marked int64
	kinds := s.Kinds()
	for _, kind := range kinds {
		count, marked = count+kind.Count, marked+kind.Marked
	}
	if count != mostKinds+5 || marked != mostKinds/2+3 || kinds[0].Pattern != Others {
		t.Errorf("%d messages, %d marked, most of them %q", count, marked, kinds[0].Pattern)
	}
}
