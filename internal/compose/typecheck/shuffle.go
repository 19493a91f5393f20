package typecheck

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/exact"
)

// mistaken has the declared types that Beam would decode as another, and that other. Beam
// files a row's type under its short name, so of two structs that are both called
// model.Order it knows one. They do no harm until they are encoded.
var mistaken = map[reflect.Type]reflect.Type{}

// resolveRows makes the schemas of rows, without which a worker would not find a type that has no name, and fills mistaken.
func resolveRows(rows []reflect.Type) {
	schemas := map[reflect.Type]*pipepb.Schema{}
	for _, t := range rows {
		if row, err := schema.FromType(t); err == nil {
			schemas[t] = row
		}
	}
	for t, row := range schemas {
		if decoded, err := schema.ToType(row); err == nil && !decoded.ConvertibleTo(t) {
			mistaken[t] = decoded
		}
	}
}

// Shuffled returns a sentence about a collection whose elements Beam would decode as another type.
func Shuffled(collection beam.FullType) error {
	if decoded, ok := mistaken[collection.Type()]; ok {
		return fmt.Errorf("a %s would be decoded as a %s; %s", exact.FullName(collection.Type()), exact.FullName(decoded), exact.RenameType)
	}
	for _, part := range collection.Components() {
		if err := Shuffled(part); err != nil {
			return err
		}
	}
	return nil
}
