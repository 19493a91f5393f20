package weir

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/compose/initpos"
)

// A Go function cannot be sent to a worker. But a worker runs the same program,
// so whatever package initialisation declares here, it declares there under the
// same key. Only the key travels in the pipeline.
var (
	processors = registry[processor]{}
	blueprints = registry[*blueprint]{}
	formatters = registry[formatter]{}
)

// registry is written only during package initialisation, so it needs no lock.
type registry[F any] map[string]F

// declaration is a function's key in a registry, or the reason why it has none.
// That reason is reported on use, when the step's name is known.
type declaration struct {
	key string
	err error
}

func (d declaration) check() error {
	if d.key == "" && d.err == nil {
		return errors.New("it is a zero value; declare it with a constructor such as weir.MapFn or weir.OriginFn")
	}
	return d.err
}

func (r registry[F]) declare(constructor string, isNil bool, fn F, elementTypes ...reflect.Type) declaration {
	if isNil {
		return declaration{err: fmt.Errorf("weir.%s was given a nil function", constructor)}
	}
	position, ok := initpos.Caller()
	if !ok {
		return declaration{err: fmt.Errorf(
			"weir.%[1]s was called after package initialisation, so a worker in another process would not have its function; "+
				"declare it at package level: var myFn = weir.%[1]s(...)", constructor)}
	}
	for _, t := range elementTypes {
		registerType(t)
	}
	// A loop or a helper can declare several functions from one position.
	for ordinal := 0; ; ordinal++ {
		key := fmt.Sprintf("%s#%d", position, ordinal)
		if _, taken := r[key]; !taken {
			r[key] = fn
			return declaration{key: key}
		}
	}
}

func (r registry[F]) lookup(key string) (F, error) {
	fn, ok := r[key]
	if !ok {
		return fn, fmt.Errorf("this worker has no declaration at %s; build the worker from the same source as the program that submits the job", key)
	}
	return fn, nil
}
