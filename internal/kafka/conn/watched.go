package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// watched is a cluster's settings as they change on disk. Nothing polls: each new connection asks.
type watched struct {
	path  string
	given properties
	// answered has, as keys, the lists of servers that have accepted these settings.
	answered sync.Map

	mu  sync.Mutex
	log *slog.Logger
	// good is the last reading that could be used, and nil before the first. It is up to date while the fingerprint is that of the files.
	good        *reading
	fingerprint digest
	// warned is what is wrong with the files, if that has been logged.
	warned string
}

type watchKey struct {
	path  string
	given digest
}

var watches shared[watchKey, *watched]

func watch(c spec.Cluster) *watched {
	given := properties(c.Properties)
	w := watches.get(watchKey{c.File, given.digest()}, func() *watched { return &watched{path: c.File, given: maps.Clone(given)} })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = cmp.Or(c.Log, w.log)
	return w
}

// current returns what the files say now or, if that is of no use, the last that was. So it fails only until it has succeeded.
func (w *watched) current() (*reading, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.reread()
	switch {
	case err == nil:
		w.warned = ""
	case w.good == nil:
		return nil, err
	case err.Error() != w.warned:
		w.warned = err.Error()
		log := cmp.Or(w.log, slog.Default())
		if w.path != "" {
			log = log.With("file", w.path)
		}
		log.Warn("the Kafka client configuration has changed and cannot be used, so new connections keep the last good one", "cause", err)
	}
	return w.good, nil
}

// unchecked returns the current settings or, before any were good, those that the file has.
func (w *watched) unchecked() (properties, error) {
	if r, err := w.current(); err == nil {
		return r.properties, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.settings()
}

func (w *watched) reread() error {
	p, err := w.settings()
	if err != nil {
		return err
	}
	fingerprint := p.fingerprint()
	if w.good != nil {
		if fingerprint == w.fingerprint {
			return nil
		}
		if err := p.mayFollow(w.good.properties); err != nil {
			return err
		}
	}
	r, err := p.open()
	if err != nil {
		return err
	}
	if p.fingerprint() != fingerprint {
		fingerprint = digest{} // A store changed while it was opened, so the next connection opens it again.
	}
	w.good, w.fingerprint = r, fingerprint
	return nil
}

func (w *watched) settings() (properties, error) {
	if w.path == "" {
		return w.given.respelled()
	}
	read, err := ReadProperties(w.path)
	if err != nil {
		return nil, err
	}
	file, err := properties(read).respelled()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.path, err)
	}
	return w.given.over(file), nil
}

func (w *watched) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	r, err := w.current()
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: answerTimeout}, Config: r.transport}
	return dialer.DialContext(ctx, network, address)
}

// presentLogin logs in with what the files say at that moment, also when a broker asks an open connection to log in again.
type presentLogin struct {
	watched   *watched
	mechanism string
}

func (l presentLogin) Name() string { return l.mechanism }

func (l presentLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	r, err := l.watched.current()
	if err != nil {
		return nil, nil, err
	}
	return r.login.Authenticate(ctx, address)
}
