// Package registry is the client of a Schema Registry, with its caches and its limits.
//
// An error is a codec.Fault only if the registry itself has given a definite answer about a record's schema.
// Whatever else goes wrong, from a wrong password to a proxy's error page, says nothing of the record.
package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/schemas/settings"
)

// Client may be used by several goroutines.
type Client struct {
	settings *settings.Settings
	http     *http.Client
	login    *login
	// servers has one for each URL. The library would go on to the next only if a connection fails.
	servers []*sr.Client
	// preferred is the index of the server that has answered last.
	preferred atomic.Int64

	ids ids
	// newSubjects bounds those that elements have registered.
	newSubjects *rate.Limiter

	users int
}

// New returns a client of its own. It makes no request.
func New(s *settings.Settings, transport http.RoundTripper) (*Client, error) {
	if len(s.URLs) == 0 {
		return nil, errors.New("no Schema Registry is named; give its URL, or a file with schema.registry.url")
	}
	c := &Client{settings: s, ids: newIDs(), newSubjects: rate.NewLimiter(rate.Every(subjectEvery), subjectsAtOnce), http: &http.Client{
		Transport: limited{transport}, Timeout: s.Timeout,
		// A redirect leads to a login page, or turns a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.login = newLogin(s.Login, c.http)
	for _, u := range s.URLs {
		server, err := sr.NewClient(sr.URLs(u.String()), sr.HTTPClient(c.http), sr.UserAgent("weir"), sr.PreReq(c.login.sign))
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, server)
	}
	return c, nil
}

var shared = struct {
	sync.Mutex
	clients map[[sha256.Size]byte]*Client
}{clients: map[[sha256.Size]byte]*Client{}}

// Open returns the client that all users of these settings in the process share, with its caches and its limits. Each must Close it.
func Open(s *settings.Settings) (c *Client, err error) {
	shared.Lock()
	defer shared.Unlock()
	if c = shared.clients[s.Digest]; c == nil {
		if c, err = New(s, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.TLS, IdleConnTimeout: idleFor}); err != nil {
			return nil, err
		}
		shared.clients[s.Digest] = c
	}
	c.users++
	return c, nil
}

// Close drops the caches with the last user, so that a later test with a new registry at the same address starts afresh.
func (c *Client) Close() {
	shared.Lock()
	defer shared.Unlock()
	if c.users--; c.users == 0 {
		delete(shared.clients, c.settings.Digest)
		c.http.CloseIdleConnections()
	}
}

// ask tries each server in turn, until one gives an answer that the others would give too.
func (c *Client) ask(ctx context.Context, request func(context.Context, *sr.Client) error) (err error) {
	first := int(c.preferred.Load())
	for n := range c.servers {
		i := (first + n) % len(c.servers)
		if err = c.explain(i, request(ctx, c.servers[i])); err == nil || isDefinite(err) {
			c.preferred.Store(int64(i))
			break
		}
	}
	return err
}

// fetch is ask for a request that gives a schema.
func (c *Client) fetch(ctx context.Context, request func(context.Context, *sr.Client) (sr.SubjectSchema, error)) (got sr.SubjectSchema, err error) {
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) (err error) {
		if got, err = request(ctx, api); err == nil && got.Schema.Schema == "" {
			err = errors.New("its answer has no schema; check the URL")
		}
		return err
	})
	return got, err
}
