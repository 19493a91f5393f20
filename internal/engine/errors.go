package engine

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/engine/bundle"
)

var errNoInput = errors.New("the operator has no input")

// stepError is an error that already names its step.
type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string { return fmt.Sprintf("step %q: %v", e.step, e.err) }
func (e *stepError) Unwrap() error { return e.err }

// wrap names the node's step in err, unless err comes from a step further down.
func (n *node) wrap(err error) error {
	_, named := errors.AsType[*stepError](err)
	if named || isUserError(err) {
		return err
	}
	return &stepError{n.Step, err}
}

func isUserError(err error) bool {
	_, ok := errors.AsType[*bundle.Error](err)
	return ok
}
