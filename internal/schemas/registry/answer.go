package registry

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

const (
	// largestAnswer is sixteen times the schema that a registry's topic takes by default.
	largestAnswer = 16 << 20
	idleFor       = time.Minute
)

// limited cuts answers off, which the library reads whole.
type limited struct{ http.RoundTripper }

func (l limited) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
	}
	return response, err
}

func (l limited) CloseIdleConnections() {
	if t, ok := l.RoundTripper.(*http.Transport); ok {
		t.CloseIdleConnections()
	}
}

// failedRequest wraps nothing, so that no password can be got out of it.
type failedRequest struct {
	text string
	// status is HTTP's, and code the registry's own. They are zero if there was none.
	status, code int
}

func (f *failedRequest) Error() string { return f.text }

var remedies = map[int]string{
	http.StatusUnauthorized: "; check the login",
	http.StatusForbidden:    "; check what the login is allowed",
}

func (c *Client) explain(server int, err error) error {
	if err == nil {
		return nil
	}
	f, cause := new(failedRequest), err.Error()
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		f.status, f.code = answer.StatusCode, answer.ErrorCode
		cause = fmt.Sprintf("HTTP %d %s", f.status, http.StatusText(f.status))
		// Any other body is a proxy's page, which is long and may repeat the request's headers.
		if f.code != 0 {
			cause += fmt.Sprintf(", error %d: %.1000s", f.code, c.login.scrub(answer.Message))
		}
		cause += remedies[f.status]
		if f.status < http.StatusBadRequest || f.status == http.StatusNotFound && !isMissing(f) {
			cause += "; that is no registry's answer, so check the URL"
		}
		if f.status == http.StatusUnauthorized {
			c.login.forget()
		}
	} else if errors.As(err, new(*http.MaxBytesError)) {
		cause = fmt.Sprintf("its answer is over the limit of %d MiB", largestAnswer>>20)
	}
	f.text = fmt.Sprintf("the Schema Registry at %v: %s", c.settings.URLs[server], c.login.scrub(cause))
	return f
}

func answered(err error, status int, codes ...int) bool {
	f, ok := errors.AsType[*failedRequest](err)
	return ok && f.status == status && slices.Contains(codes, f.code)
}

// isMissing reports whether the registry itself says that it lacks something. A wrong URL gives a 404 too, with no such code.
func isMissing(err error) bool {
	return answered(err, http.StatusNotFound, sr.ErrSubjectNotFound.Code, sr.ErrVersionNotFound.Code, sr.ErrSchemaNotFound.Code)
}

func isDefinite(err error) bool {
	return isMissing(err) || isIncompatible(err) || answered(err, http.StatusUnprocessableEntity, sr.ErrInvalidSchema.Code)
}
