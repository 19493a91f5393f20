package typecheck

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// Holds returns the rest of a sentence about a collection that is not one of t.
func Holds(elements beam.PCollection, t reflect.Type) error {
	if !elements.IsValid() {
		return fmt.Errorf("is not set; it must be a collection of %v", t)
	}
	if elements.Type().Type() != t {
		return fmt.Errorf("holds %v; it must be a collection of %v", elements.Type(), t)
	}
	return nil
}

// HoldsKV is [Holds] for a collection of Beam's KV<key, value>.
func HoldsKV(elements beam.PCollection, key, value reflect.Type) error {
	if !elements.IsValid() {
		return fmt.Errorf("is not set; it must be a collection of KV<%v,%v>", key, value)
	}
	t := elements.Type()
	if !typex.IsKV(t) || t.Components()[0].Type() != key || t.Components()[1].Type() != value {
		return fmt.Errorf("holds %v; it must be a collection of KV<%v,%v>", t, key, value)
	}
	return nil
}
