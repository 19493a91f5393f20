package conn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// fetchTimeout is how long a token server, AWS or a callback has to answer.
	fetchTimeout = 15 * time.Second
	// fetchGap is the least time between fetches, so that many clients in a retry loop do not flood a token server.
	fetchGap = time.Second
	// longestGap is what that grows to while logins are refused. Token servers lock accounts, and some charge by the token.
	longestGap = 16 * time.Second
	// unknownLife is how long a credential that gives no expiry is used before it is asked for again.
	unknownLife = time.Minute
)

// Renewal is a credential that expires. However many connections need it, one fetch is under way at
// most. It is renewed at four fifths of its life, as Kafka's client does, and serves to its end if that fails.
type Renewal[T any] struct {
	fetch func(context.Context) (_ T, expiry time.Time, _ error)

	mu    sync.Mutex
	value T
	// expiry is zero while there is no value. From due on, Get fetches.
	expiry, due time.Time
	// ended is when the last fetch did, and err why it failed.
	ended time.Time
	err   error
	// fetching is closed when the fetch that is under way ends. It is nil if there is none.
	fetching chan struct{}
	// used is set if the value has been handed out. One that is not lapses, so that nothing is fetched for ever for closed clients.
	used bool
	// doubted is set if a broker has refused the value.
	doubted bool
	// refused is when a broker or the issuer last said no, and gap how long the next fetch was put off for it.
	refused time.Time
	gap     time.Duration
}

// NewRenewal returns the renewal of what fetch gives. A zero expiry is an unknown one.
// An error that wraps ErrLoginRefused says that asking again is no use.
func NewRenewal[T any](fetch func(context.Context) (_ T, expiry time.Time, _ error)) *Renewal[T] {
	return &Renewal[T]{fetch: fetch}
}

// Get returns a credential that has not expired.
func (r *Renewal[T]) Get(ctx context.Context) (none T, _ error) {
	r.mu.Lock()
	if !time.Now().Before(r.due) {
		r.start(ctx)
	}
	fetching, left := r.fetching, time.Until(r.expiry)
	r.mu.Unlock()
	if fetching != nil {
		// The new one is worth a short wait, since a broker ends a session when its token does.
		var patience <-chan time.Time
		if left > 0 {
			patience = time.After(min(left/2, fetchGap))
		}
		select {
		case <-fetching:
		case <-patience:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.expiry) {
		r.used = true
		return r.value, nil
	}
	if r.err == nil {
		return none, &loginError{errors.New("the credential expired before it could be used")}
	}
	return none, r.err
}

// Doubt has the next Get fetch anew, for a broker has refused the credential. It may have been revoked.
func (r *Renewal[T]) Doubt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.doubted { // Every connection that has used it says so.
		return
	}
	r.doubted = true
	if due := r.ended.Add(r.gapAfterRefusal()); due.Before(r.due) {
		r.due = due
	}
}

// gapAfterRefusal needs the lock. The gap doubles as long as one refusal follows another.
func (r *Renewal[T]) gapAfterRefusal() time.Duration {
	if time.Since(r.refused) > 2*longestGap {
		r.gap = 0
	}
	r.refused, r.gap = time.Now(), min(max(2*r.gap, fetchGap), longestGap)
	return r.gap
}

// start needs the lock. The fetch serves all clients, and so outlives the one that asks for it.
func (r *Renewal[T]) start(ctx context.Context) {
	if r.fetching != nil {
		return
	}
	ctx, done := context.WithoutCancel(ctx), make(chan struct{})
	r.fetching = done
	go func() {
		value, expiry, err := r.fetchInTime(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.settle(ctx, value, expiry, err)
		r.fetching = nil
		close(done)
	}()
}

// fetchInTime returns by fetchTimeout, even from a callback that ignores its context or panics.
func (r *Renewal[T]) fetchInTime(ctx context.Context) (none T, _ time.Time, _ error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	type result struct {
		value  T
		expiry time.Time
		err    error
	}
	results := make(chan result, 1)
	go func() {
		got := result{err: errors.New("the function ended its goroutine")}
		defer func() {
			if cause := recover(); cause != nil {
				got.err = fmt.Errorf("the function panicked: %v", cause)
			}
			results <- got
		}()
		got.value, got.expiry, got.err = r.fetch(ctx)
	}()
	select {
	case got := <-results:
		return got.value, got.expiry, got.err
	case <-ctx.Done():
		return none, time.Time{}, fmt.Errorf("no answer came within %v", fetchTimeout)
	}
}

func (r *Renewal[T]) settle(ctx context.Context, value T, expiry time.Time, err error) {
	now := time.Now()
	if err == nil && expiry.IsZero() {
		expiry = now.Add(unknownLife)
	} else if err == nil && !expiry.After(now) {
		err = fmt.Errorf("the credential expired at %s, and this machine's clock says %s", expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	r.ended = now
	if err != nil {
		if r.err == nil && now.Before(r.expiry) {
			logOf(ctx).Warn("cannot renew the Kafka login, so the present one serves until it expires", "expires", r.expiry.UTC().Truncate(time.Second), "cause", err)
		}
		r.err, r.due = &loginError{err}, now.Add(fetchGap)
		if errors.Is(err, ErrLoginRefused) {
			r.due = now.Add(r.gapAfterRefusal())
		}
		return
	}
	early := expiry.Sub(now) / 5 * 4
	r.value, r.expiry, r.due, r.err, r.used, r.doubted = value, expiry, now.Add(early), nil, false, false
	// An open connection asks only at the very end of a token's life, when a token server that is down would cut it off.
	time.AfterFunc(max(early, fetchGap), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.used && r.ended.Equal(now) {
			r.start(ctx)
		}
	})
}
