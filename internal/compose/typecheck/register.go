package typecheck

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"

	"github.com/weirstream/weir/internal/compose/kv"
)

// KVCoder is the pair of functions that Beam is given as the coder of each weir.KV and weir.Windowed.
type KVCoder struct {
	Encode func(beam.T) ([]byte, error)
	Decode func(reflect.Type, []byte) (beam.T, error)
}

// Register makes a worker decode elements as t. Beam would otherwise decode
// them as an unnamed look-alike, which the step's function cannot accept.
func Register(t reflect.Type, kvCoder KVCoder) {
	Declare(t)
	switch {
	case t.Kind() == reflect.Interface:
		// Beam needs a coder for it, and registering that registers the type.
	case kv.HasParts(t):
		beam.RegisterCoder(t, kvCoder.Encode, kvCoder.Decode)
		Register(t.Field(0).Type, kvCoder)
		Register(t.Field(1).Type, kvCoder)
	case t.Name() == "" || t.PkgPath() == "":
		if k := t.Kind(); k == reflect.Pointer || k == reflect.Slice || k == reflect.Array {
			Register(t.Elem(), kvCoder)
		}
	case walkFields(t, t.String(), nil, hasSchemaKind) != nil:
		// One such type among Beam's schemas would break every pipeline of the
		// program, and t may yet get a coder. If not, its first use is refused.
		runtime.RegisterType(t)
	default:
		beam.RegisterType(t)
		if t.Kind() == reflect.Slice {
			Register(t.Elem(), kvCoder)
		}
	}
}
