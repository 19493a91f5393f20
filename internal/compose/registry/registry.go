// Package registry lets a worker find the functions of a pipeline's steps.
//
// A Go function cannot be sent to a worker. But a worker runs the same program,
// so whatever package initialisation declares here, it declares there under the
// same key. Only the key travels in the pipeline.
package registry

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/compose/initpos"
)

// Table holds the declarations of one kind by their keys. It is written only during
// package initialisation, so it needs no lock.
type Table[F any] map[string]F

// Declaration is a function's key in a [Table], or the reason why it has none.
// That reason is reported on use, when the step's name is known.
type Declaration struct {
	Key string
	Err error
}

// Check returns the reason why the declaration cannot be used, if there is one.
func (d Declaration) Check() error {
	if d.Key == "" && d.Err == nil {
		return errors.New("it is a zero value; declare it with a constructor such as weir.MapFn or weir.OriginFn")
	}
	return d.Err
}

// NilFunction returns the error of a constructor that was given a nil function.
func NilFunction(constructor string) error {
	return fmt.Errorf("weir.%s was given a nil function", constructor)
}

// Declare stores fn under the line that package initialisation is executing. The
// constructor is the public function that was called, which an error names.
func (t Table[F]) Declare(constructor string, fn F) Declaration {
	position, ok := initpos.Caller()
	if !ok {
		return Declaration{Err: fmt.Errorf(
			"weir.%[1]s was called after package initialisation, so a worker in another process would not have its function; "+
				"declare it at package level: var myFn = weir.%[1]s(...)", constructor)}
	}
	// A loop or a helper can declare several functions from one position.
	for ordinal := 0; ; ordinal++ {
		key := fmt.Sprintf("%s#%d", position, ordinal)
		if _, taken := t[key]; !taken {
			t[key] = fn
			return Declaration{Key: key}
		}
	}
}

// Lookup returns what was declared under key.
func (t Table[F]) Lookup(key string) (F, error) {
	fn, ok := t[key]
	if !ok {
		return fn, fmt.Errorf("this worker has no declaration at %s; build the worker from the same source as the program that submits the job", key)
	}
	return fn, nil
}
