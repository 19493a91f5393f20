package conn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// issuer numbers its credentials, which last for 100 s of the bubble's clock.
type issuer struct {
	fetches atomic.Int64
	down    atomic.Bool
}

func (i *issuer) fetch(context.Context) (int64, time.Time, error) {
	n := i.fetches.Add(1)
	time.Sleep(10 * time.Millisecond)
	if i.down.Load() {
		return 0, time.Time{}, errors.New("it is down")
	}
	return n, time.Now().Add(100 * time.Second), nil
}

func wantCredential(ctx context.Context, t *testing.T, r *Renewal[int64], want int64) {
	t.Helper()
	if got, err := r.Get(ctx); got != want || err != nil {
		t.Errorf("got credential %d and %v, want %d", got, err, want)
	}
}

func TestACredentialIsSharedRenewedEarlyAndLeftToLapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var i issuer
		r := NewRenewal(i.fetch)
		var clients sync.WaitGroup
		for range 50 {
			clients.Go(func() { wantCredential(t.Context(), t, r, 1) })
		}
		clients.Wait()
		time.Sleep(79 * time.Second)
		wantCredential(t.Context(), t, r, 1)
		time.Sleep(2 * time.Second)
		i.down.Store(true)
		wantCredential(t.Context(), t, r, 2) // Nobody had asked for it.
		i.down.Store(false)
		time.Sleep(time.Hour)
		if n := i.fetches.Load(); n != 3 {
			t.Errorf("%d fetches, although nobody has used the third", n)
		}
	})
}

func TestACredentialServesToItsEndWhileItsIssuerIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var i issuer
		var log strings.Builder
		ctx, r := withLog(t.Context(), slog.New(slog.NewTextHandler(&log, nil))), NewRenewal(i.fetch)
		wantCredential(ctx, t, r, 1)
		i.down.Store(true)
		time.Sleep(90 * time.Second)
		for range 1000 {
			wantCredential(ctx, t, r, 1)
		}
		if n := i.fetches.Load(); n != 3 || strings.Count(log.String(), "cannot renew") != 1 {
			t.Errorf("%d fetches, and the log:\n%s", n, &log)
		}
		time.Sleep(10 * time.Second)
		if _, err := r.Get(ctx); !loginIsUnavailable(err) || IsPermanent(err) || !strings.Contains(err.Error(), "it is down") {
			t.Errorf("after its end: %v", err)
		}
		i.down.Store(false)
		time.Sleep(fetchGap)
		wantCredential(ctx, t, r, 5)
	})
}

func TestATokenThatABrokerRefusesIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		b := bearer{tokens: NewRenewal(TokenFunc(func(context.Context) (Token, error) {
			calls++
			return Token{Value: fmt.Sprint("t", calls), Expiry: time.Now().Add(time.Hour)}, nil
		}).checked)}
		for _, step := range []struct{ token, answer string }{{"t1", ""}, {"t1", `{"status":"invalid_token"}`}, {"t2", ""}} {
			session, first, err := b.Authenticate(t.Context(), "")
			if err != nil || !strings.Contains(string(first), "Bearer "+step.token+"\x01") {
				t.Fatalf("got %q and %v, want %s", first, err, step.token)
			}
			_, _, _ = session.Challenge([]byte(step.answer)) // The broker's next answer would have the error.
			time.Sleep(fetchGap)
		}
	})
}

func TestRefusalsSlowTheFetchesDown(t *testing.T) {
	for refuser, refusal := range map[string]error{"the token server": ErrLoginRefused, "the broker": nil} {
		synctest.Test(t, func(t *testing.T) {
			var fetches atomic.Int64
			var mended atomic.Bool
			r := NewRenewal(func(context.Context) (bool, time.Time, error) {
				if fetches.Add(1); mended.Load() {
					return true, time.Now().Add(time.Hour), nil
				}
				return false, time.Now().Add(time.Hour), refusal
			})
			logIn := func(patience time.Duration) bool {
				for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
					if good, err := r.Get(t.Context()); good {
						return true
					} else if err == nil {
						r.Doubt()
					}
				}
				return false
			}
			if logIn(5 * time.Minute); fetches.Load() > 25 {
				t.Errorf("%d fetches in five minutes while %s refuses", fetches.Load(), refuser)
			}
			if mended.Store(true); !logIn(rotationGrace / 2) {
				t.Errorf("no login soon after %s has stopped refusing", refuser)
			}
			time.Sleep(10 * time.Minute)
			r.Doubt()
			before := fetches.Load()
			logIn(time.Second)
			r.Doubt()
			time.Sleep(2 * fetchGap)
			if logIn(time.Second); fetches.Load() != before+2 {
				t.Errorf("the refusals of %s are still held against it", refuser)
			}
		})
	}
}

func TestABadCallbackIsAnErrorWithoutItsToken(t *testing.T) {
	gives := func(token Token) TokenFunc { return func(context.Context) (Token, error) { return token, nil } }
	for want, callback := range map[string]TokenFunc{
		"panicked: oops":         func(context.Context) (Token, error) { panic("oops") },
		"no answer came within":  func(context.Context) (Token, error) { time.Sleep(time.Minute); return Token{}, nil },
		"the token is empty":     gives(Token{}),
		"has a space":            gives(Token{Value: "Bearer hunter2"}),
		"expired at 1970":        gives(Token{Value: "hunter2.eyJleHAiOjF9.c"}),
		"must have only letters": gives(Token{Value: "hunter2", Extensions: map[string]string{"logical_cluster": "x"}}),
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := NewRenewal(callback.checked).Get(t.Context()); !IsLoginFailure(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %q", err, want)
			}
			time.Sleep(time.Minute)
		})
	}
}
