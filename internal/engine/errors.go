package engine

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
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

func (n *node) wrapIfAny(err error) error {
	if err == nil {
		return nil
	}
	return n.wrap(err)
}

func isUserError(err error) bool {
	_, ok := errors.AsType[*bundle.Error](err)
	return ok
}

func damaged(what string, err error) error {
	return fmt.Errorf("the stored %s cannot be read: %w", what, err)
}

func tooLarge(what string, size int) error {
	return fmt.Errorf("%s takes %d bytes, and the limit is %d MiB", what, size, element.MaxSize>>20)
}
