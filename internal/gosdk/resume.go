package gosdk

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/plan"
)

// describeEntries completes the entries of resumable steps. It must come before their DoFns, which share them, are serialised.
func (d *describer) describeEntries(edges []*graph.MultiEdge) (err error) {
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		read, ok := edge.DoFn.Recv.(*dofn.OrderRead)
		if !ok {
			continue
		}
		_, entries := read.Serves()
		for _, entry := range entries {
			if entry.Input, err = d.ofType(entry.In); err == nil && entry.Other != nil {
				entry.Partner, err = d.ofType(entry.Other)
			}
			if err != nil {
				return fmt.Errorf("step %q: describing its input: %w", entry.Name, err)
			}
		}
	}
	return nil
}

func routeOf(read *dofn.OrderRead) *plan.Entrance {
	name, entries := read.Serves()
	route := &plan.Entrance{Name: name}
	for _, entry := range entries {
		route.Entries = append(route.Entries, *entry.Entry)
	}
	return route
}
