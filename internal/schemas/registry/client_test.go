package registry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
	"github.com/weirstream/weir/internal/schemas/settings"
)

// fixture is a client and a registry with no network between them, so that a test can have a clock of its own.
type fixture struct {
	*testing.T
	*srfake.Registry
	client   *Client
	requests atomic.Int64
	// before, if it reports true, has answered in the registry's place.
	before srfake.Interceptor
}

func load(t *testing.T, given ...string) *settings.Settings {
	source := settings.Source{Given: map[string][]byte{"url": []byte("http://first.invalid")}}
	for _, setting := range given {
		name, value, _ := strings.Cut(setting, "=")
		source.Given[name] = []byte(value)
	}
	s, err := source.Load()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func newFixture(t *testing.T, given ...string) *fixture {
	f := &fixture{T: t, Registry: srfake.NewRegistry()}
	var err error
	if f.client, err = New(load(t, given...), f); err != nil {
		t.Fatal(err)
	}
	f.seed(1)
	return f
}

func (f *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	f.requests.Add(1)
	if r.URL.Host == "down.invalid" {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	if f.before == nil || !f.before(w, r) {
		f.Handler().ServeHTTP(w, r)
	}
	return w.Result(), r.Context().Err()
}

func (f *fixture) seed(id int) {
	f.SeedSchema(fmt.Sprint("s", id), 1, id, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"F","size":%d}`, id)})
}

func (f *fixture) get(id int) error {
	_, err := f.client.ByID(f.Context(), frame.ID{Number: id})
	return err
}

func (f *fixture) wantFound(id int) {
	f.Helper()
	if err := f.get(id); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(id int, isFault bool, cause string) (everyForm string) {
	f.Helper()
	err := f.get(id)
	if err == nil || codec.IsFault(err) != isFault || !strings.Contains(err.Error(), cause) {
		f.Fatalf("got %v, a fault: %t; want …%s…, a fault: %t", err, codec.IsFault(err), cause, isFault)
	}
	return fmt.Sprintf("%[1]v %+[1]v %#[1]v", err)
}

func answering(status int, body string) srfake.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Location", "/login")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

func TestOnlyTheRegistrysOwnNotFoundBlamesARecord(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, cause string
	}{
		{401, `{"error_code":401,"message":"Unauthorized"}`, "check the login"},
		{403, `{"error_code":40301,"message":"User is denied operation Read"}`, "denied operation Read"},
		{404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, "check the URL"},
		{404, `<html>Not found</html>`, "check the URL"},
		{302, ``, "check the URL"},
		{429, ``, "Too Many Requests"},
		{500, `{"error_code":40403,"message":"Schema not found"}`, "HTTP 500"},
		{502, `<html>Bad gateway</html>`, "HTTP 502 Bad Gateway"},
		{200, `<html>Sign in</html>`, "unable to decode"},
		{200, `{}`, "no schema"},
		{200, strings.Repeat(" ", largestAnswer+1), "over the limit of 16 MiB"},
	} {
		f := newFixture(t)
		f.before = answering(c.status, c.body)
		f.wantError(1, false, c.cause)
		f.before = nil
		f.wantFound(1)
	}
}

func TestAnIDThatTheRegistryNeverAnswersForCanBeDeclaredUnknown(t *testing.T) {
	f := newFixture(t, "weir.unknown.schema.ids=17, 18")
	f.before = answering(403, "")
	f.wantError(1, false, "schema 1: the Schema Registry at")
	f.wantError(18, true, "among weir.unknown.schema.ids")
}

func TestARegistryThatDoesNotAnswerIsGivenUpOnAtTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, began := newFixture(t, "http.read.timeout.ms=3000"), time.Now()
		f.before = func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
		f.wantError(1, false, "first.invalid")
		if time.Since(began) != 3*time.Second {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestTheNextServerIsAskedAndThenKeptTo(t *testing.T) {
	f := newFixture(t, "url=http://down.invalid, http://busy.invalid,http://up.invalid")
	f.before = func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Host == "busy.invalid" && answering(503, "")(w, r)
	}
	f.seed(2)
	f.wantFound(1)
	f.wantFound(2)
	if f.requests.Load() != 4 {
		t.Errorf("got %d requests, want 3 and 1", f.requests.Load())
	}
}

func TestManyCallersShareOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.before = func(http.ResponseWriter, *http.Request) bool { time.Sleep(time.Second); return false }
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { f.wantFound(1) })
		}
		callers.Wait()
		f.wantFound(1)
		if f.requests.Load() != 1 {
			t.Errorf("got %d requests", f.requests.Load())
		}
	})
}

func TestAnIDThatIsRegisteredAMomentLaterIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		time.AfterFunc(time.Second, func() { f.seed(2) })
		f.wantFound(2)

		f.wantError(3, true, "it names schema 3, which the Schema Registry at http://first.invalid does not have")
		f.seed(3)
		f.wantFound(3)
	})
}

func TestAStreamOfOneUnknownIDCostsAFewRequestsASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for range 10_000 {
			f.wantError(2, true, "does not have")
			time.Sleep(time.Millisecond)
		}
		if n := f.requests.Load(); n > 30 {
			t.Errorf("got %d requests in ten seconds", n)
		}
		f.seed(2)
		time.Sleep(unknownFor)
		f.wantFound(2)
	})
}

func TestEverNewIDsArePacedAndForgottenAndHideNoRealSchema(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const garbage = 3 * mostCached
		f, began := newFixture(t), time.Now()
		for id := 1000; id < 1000+garbage; id++ {
			f.wantError(id, true, "does not have")
			if id%100 == 0 {
				f.seed(id / 100)
				f.wantFound(id / 100)
			}
		}
		seconds := time.Since(began).Seconds()
		if n := float64(f.requests.Load()); n > asksAtOnce+asksASecond*seconds+1 || garbage/seconds < asksASecond*0.9 {
			t.Errorf("got %v requests in %v seconds", n, seconds)
		}
		if n := len(f.client.ids.refused); n > mostCached {
			t.Errorf("%d refusals are kept", n)
		}
	})
}

func TestReferencesAreFollowedWithinLimits(t *testing.T) {
	// Version n of the subject refers to those that next gives.
	serve := func(f *fixture, next func(n int) []int) {
		f.before = func(w http.ResponseWriter, r *http.Request) bool {
			var n int
			_, _ = fmt.Sscanf(r.URL.Path, "/subjects/s/versions/%d", &n)
			var references []string
			for _, to := range next(n) {
				references = append(references, fmt.Sprintf(`{"name":"%d","subject":"s","version":%[1]d}`, to))
			}
			return answering(200, `{"schema":"x","references":[`+strings.Join(references, ",")+`]}`)(w, r)
		}
	}
	for cause, next := range map[string]func(int) []int{
		"in a circle":        func(n int) []int { return []int{n%3 + 1} },
		"more than 100 deep": func(n int) []int { return []int{n + 1} },
		"more than 1000 in all": func(n int) []int {
			if n > 5000 {
				return nil
			}
			return []int{2*n + 1, 2*n + 2}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			serve(f, next)
			f.wantError(1, true, cause)
			first := f.requests.Load()
			f.wantError(1, true, cause)
			if again := f.requests.Load() - first; again > 0 {
				t.Errorf("the next record has cost %d requests", again)
			}
		})
	}

	f := newFixture(t)
	serve(f, func(n int) []int { return []int{n + 1, n + 2}[:min(2, 60-n)] }) // It has 10¹² paths.
	s, err := f.client.ByID(t.Context(), frame.ID{Number: 1})
	if err != nil || len(s.Imports()) != 60 || s.Imports()[0].Name != "60" || f.requests.Load() != 61 {
		t.Errorf("got %v after %d requests", err, f.requests.Load())
	}
}

func TestAReferenceThatCannotBeFetchedNowIsAnOutage(t *testing.T) {
	f := newFixture(t)
	f.SeedSchema("outer", 1, 2, sr.Schema{Schema: `"F"`, References: []sr.SchemaReference{{Name: "F", Subject: "s1", Version: 1}}})
	f.before = func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasPrefix(r.URL.Path, "/subjects") && answering(503, "")(w, r)
	}
	f.wantError(2, false, "HTTP 503")
	f.before = nil
	f.wantFound(2)
}
