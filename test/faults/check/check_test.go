package check

import (
	"reflect"
	"slices"
	"testing"
)

func TestTheExpectedResultsOfASmallInput(t *testing.T) {
	got := expect(
		[]string{"0 1 5 10100 0", "1 8 2 10999 77", "2 1 3 11000 0", "3 junk", "4 1 -1 11000 0", "5 1 13 11000 0", "6 1 0 11000 77", "10 1 1003 11000 0"},
		[]string{"7 1 13 10200 0   \n", "8 1 4 20000 0\n", "9 0 0 90000 77\n"})
	want := results{
		"lines":    {"0": "1 5 10100", "1": "8 2 10999", "2": "1 3 11000", "7": "1 13 10200", "8": "1 4 20000"},
		"dead":     {"3": "Parse: 3 junk", "4": "Validate: 4 1 -1 11000 0", "5": "Validate: 5 1 13 11000 0", "10": "Charge: 10 1 1003 11000 0 (weir.timeoutError)"},
		"sums":     {"10000 1": "23", "10000 8": "4", "11000 1": "6", "20000 1": "4"},
		"totals":   {"10000 1": "3 33", "20000 1": "1 4"},
		"balances": {"10000 1": "18", "10000 8": "2", "11000 1": "21", "20000 1": "25"},
		"alarms":   {"1": "8"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestEachKindOfMistakeFailsTheReport(t *testing.T) {
	for name, c := range map[string]struct {
		got                     map[string][]string
		lost, duplicated, wrong int
	}{
		"none":                {map[string][]string{"a": {"1"}, "b": {"2"}}, 0, 0, 0},
		"a lost record":       {map[string][]string{"a": {"1"}}, 1, 0, 0},
		"a repeated record":   {map[string][]string{"a": {"1", "1"}, "b": {"2"}}, 0, 1, 0},
		"a wrong value":       {map[string][]string{"a": {"1"}, "b": {"3"}}, 0, 0, 1},
		"a result in halves":  {map[string][]string{"a": {"1"}, "b": {"1", "1"}}, 0, 1, 2},
		"an invented record":  {map[string][]string{"a": {"1"}, "b": {"2"}, "c": {""}}, 0, 0, 1},
		"two invented alike":  {map[string][]string{"a": {"1"}, "b": {"2"}, "c": {"", ""}}, 0, 0, 2},
		"a loss and a repeat": {map[string][]string{"a": {"1", "1"}}, 1, 1, 0},
	} {
		tally := compare("out", onceEach(map[string]string{"a": "1", "b": "2"}), c.got)
		if tally.Lost != c.lost || tally.Duplicated != c.duplicated || tally.Wrong != c.wrong || (Report{tally}).Passed() != (name == "none") {
			t.Errorf("%s: %+v", name, tally)
		}
	}
}

func TestARecordThatIsWantedTwiceMustComeTwice(t *testing.T) {
	for times, want := range [][2]int{{2, 0}, {1, 0}, {0, 0}, {0, 1}} {
		tally := compare("out", map[string]Want{"a": {"1", 2}}, map[string][]string{"a": slices.Repeat([]string{"1"}, times)})
		if tally.Expected != 2 || [2]int{tally.Lost, tally.Duplicated} != want || tally.Wrong != 0 {
			t.Errorf("%d times: %+v", times, tally)
		}
	}
}

func TestAReportOnNothingFails(t *testing.T) {
	if (Report{}).Passed() || (Report{compare("out", nil, nil)}).Passed() {
		t.Error("it passed")
	}
}
