package dofn

import (
	"reflect"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/compose/resume"
)

type (
	line struct {
		Item  string
		Count int
	}
	Party   struct{ Name, Town string }
	invoice struct {
		Party
		Total  int
		Secret string `json:"-"`
		Payer  *Party
		Lines  []line
		Tags   map[string]int
		Due    time.Time
	}
)

func TestACorrectionChangesWhatItNamesAndNothingElse(t *testing.T) {
	stored := func() *invoice {
		return &invoice{Party{"a", "b"}, 5, "secret", &Party{"c", "d"}, []line{{"x", 1}, {"y", 2}}, map[string]int{"old": 1}, time.Unix(9, 0)}
	}
	for fix, change := range map[string]func(*invoice){
		`{}`:                          func(*invoice) {},
		`{"Total": 0, "Town": "e"}`:   func(v *invoice) { v.Total, v.Town = 0, "e" },
		`{"Payer": {"Name": ""}}`:     func(v *invoice) { v.Payer.Name = "" },
		`{"Payer": null, "Tags": {}}`: func(v *invoice) { v.Payer, v.Tags = nil, map[string]int{} },
		`{"Lines": [{"Item": "y"}]}`:  func(v *invoice) { v.Lines = []line{{Item: "y"}} },
		`{"Tags": {"new": 2}}`:        func(v *invoice) { v.Tags = map[string]int{"new": 2} },
	} {
		want := stored()
		change(want)
		if got, err := applyFix([]byte(fix), resume.AsJSON, stored(), stored()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v: %v", fix, got, want, err)
		}
	}
	for _, fix := range []string{"null", `{"Totl": 1}`, `{"Total": "1"}`, "[]"} {
		if got, err := applyFix([]byte(fix), resume.AsJSON, stored(), stored()); err == nil {
			t.Errorf("%s gives %+v", fix, got)
		}
	}
	if got, err := applyFix([]byte("0"), resume.AsJSON, 7, 7); got != 0 || err != nil {
		t.Errorf("a number becomes %v: %v", got, err)
	}
}
