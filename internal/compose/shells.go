package compose

import (
	"reflect"

	"github.com/weirstream/weir/internal/compose/dofn"
)

// Shells are the DoFns that a chain adds to a pipeline, as the root package declares
// them. Beam names a transform after the package and type of its DoFn, and that name
// must not follow the machinery. A DoFn is an any to Beam, and so it is here.
type Shells struct {
	// Each of these returns the pointer that it is given, as another type.
	Plain   func(*dofn.Plain) any
	First   func(*dofn.First) any
	Tracked func(*dofn.Tracked) any
	Host    func(*dofn.Host) any
	Pool    func(*dofn.Pool) any

	// So do these.
	Sender   func(*dofn.Sender) any
	Stateful func(*dofn.Stateful) any
	Receiver func(*dofn.Receiver) any
	Combiner func(*dofn.Combiner) any
	Total    func(*dofn.Total) any
	Adopter  func(*dofn.Adopter) any
	Resumer  func(*dofn.Resumer) any
	Partial  reflect.Type // a dofn.Partial

	Join, Group func(kv reflect.Type) any // turn Beam's KVs or groups into weir.KVs
	Split       any                       // turns weir.KVs into Beam's

	Failure    reflect.Type          // weir.Failure
	Count      func(step string) any // counts the failures of a weir.Transform
	NoFailures any                   // gives an empty collection of failures
}
