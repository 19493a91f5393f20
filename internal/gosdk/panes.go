package gosdk

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// keepPane wraps a unit of a combiner, whose output the SDK gives no pane.
type keepPane struct {
	exec.Node
	pane typex.PaneInfo
}

func newKeepPane(unit exec.Node, out *exec.Node) *keepPane {
	k := &keepPane{Node: unit}
	*out = restorePane{*out, k}
	return k
}

func (k *keepPane) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	k.pane = e.Pane
	return k.Node.ProcessElement(ctx, e, values...)
}

type restorePane struct {
	exec.Node
	from *keepPane
}

func (r restorePane) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	e.Pane = r.from.pane
	return r.Node.ProcessElement(ctx, e, values...)
}
