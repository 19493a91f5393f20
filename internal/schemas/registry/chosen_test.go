package registry

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/schemas/codec"
)

func (f *fixture) choose(subject string) error {
	_, err := f.client.ChosenTarget(f.Context(), subject, &Schema{Text: `"string"`})
	return err
}

func TestAnElementIsToBlameOnlyForWhatTheRegistrySaysOfItsSubject(t *testing.T) {
	for _, c := range []struct {
		status  int
		code    int
		isFault bool
	}{{404, 40401, true}, {409, 409, true}, {404, 404, false}, {401, 401, false}, {403, 40301, false}, {422, 42201, false}, {500, 50001, false}} {
		f := newFixture(t)
		f.before = answering(c.status, fmt.Sprintf(`{"error_code":%d}`, c.code))
		if err := f.choose("typo"); err == nil || codec.IsFault(err) != c.isFault {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestASubjectThatAServerHasYetToHearOfIsNoFault(t *testing.T) {
	f := newFixture(t)
	f.before = func(w http.ResponseWriter, r *http.Request) bool {
		return !strings.HasSuffix(r.URL.Path, "/versions") && answering(404, `{"error_code":40401}`)(w, r)
	}
	if err := f.choose("new"); err == nil || codec.IsFault(err) {
		t.Errorf("got %v", err)
	}
}

func TestGarbageSubjectsArePacedAndOnlySoManyAreRegistered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, began, refused := newFixture(t), time.Now(), 0
		for n := range subjectsAtOnce + 50 {
			if err := f.choose(fmt.Sprint("garbage", n)); codec.IsFault(err) {
				refused++
			} else if err != nil {
				t.Fatal(err)
			}
		}
		if least := (subjectsAtOnce - asksAtOnce) * time.Second / asksASecond; refused != 50 || time.Since(began) < least {
			t.Errorf("%d were refused, in %v on the test's own clock", refused, time.Since(began))
		}
		if err := f.choose("garbage0"); err != nil {
			t.Error("a subject that is there:", err)
		}
		time.Sleep(subjectEvery)
		if err := f.choose("later"); err != nil {
			t.Error(err)
		}
	})
}
