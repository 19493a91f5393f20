package conn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// tokenFile has a token that another program keeps fresh. Each login reads it.
type tokenFile struct {
	path string

	mu sync.Mutex
	// good is the last token that was read, and warned is set if the file has been of no use since.
	good   Token
	warned bool
}

func (f *tokenFile) read(context.Context) (Token, error) {
	data, err := os.ReadFile(f.path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && strings.ContainsAny(f.path, "= ") {
		err = pathErr.Err // The next line of the settings may have been joined to the path.
	}
	return Token{Value: strings.TrimSpace(strings.TrimPrefix(string(data), utf8BOM))}, err
}

func (f *tokenFile) Get(ctx context.Context) (Token, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	token, expiry, err := TokenFunc(f.read).checked(ctx)
	switch {
	case err != nil:
	case expiry.IsZero() && !f.good.Expiry.IsZero():
		err = errors.New("it no longer has a whole JWT")
	case expired(token):
		err = fmt.Errorf("the token expired at %s", expiry.UTC().Format(time.RFC3339))
	default:
		f.good, f.warned = token, false
		return token, nil
	}
	err = fmt.Errorf("the file that %s names: %w", oauthEndpoint, err)
	if f.good.Value == "" || expired(f.good) {
		f.good = Token{}
		return Token{}, &loginError{err}
	}
	if !f.warned {
		f.warned = true
		logOf(ctx).Warn("the token's file cannot be used, so logins keep the last good token", "cause", err)
	}
	return f.good, nil
}

// Doubt has nothing to do, since the next login reads the file anyway.
func (*tokenFile) Doubt() {}

func expired(t Token) bool { return !t.Expiry.IsZero() && !time.Now().Before(t.Expiry) }
