package typecheck

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"

	"github.com/weirstream/weir/internal/compose/exact"
)

// Shuffled returns a sentence about a collection whose elements Beam would decode as
// another type. It files a row's type under its short name, so of two structs
// that are both called model.Order it knows one. They do no harm until they are encoded.
func Shuffled(collection beam.FullType) error {
	var errs []error
	for _, part := range collection.Components() {
		errs = append(errs, Shuffled(part))
	}
	t := collection.Type()
	if len(errs) > 0 || !beam.EnableSchemas || !exact.IsRow(t) || exact.HasOtherCoder(t) {
		return errors.Join(errs...)
	}
	var decoded reflect.Type
	row, err := schema.FromType(t)
	if err == nil {
		decoded, err = schema.ToType(row)
	}
	if err != nil {
		return fmt.Errorf("Beam has no schema for %v: %w", t, err)
	}
	if !decoded.ConvertibleTo(t) {
		return fmt.Errorf("Beam would decode a %s as a %s; give the type a name that no other has, or register a coder for it with beam.RegisterCoder",
			exact.FullName(t), exact.FullName(decoded))
	}
	return nil
}
