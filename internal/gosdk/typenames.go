package gosdk

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// goNameOf returns the name of the struct that a row's schema was made from, or "".
func goNameOf(row *pipepb.Schema) string {
	building.Lock()
	defer building.Unlock()
	t, err := schema.ToType(row)
	if err != nil || reflectx.SkipPtr(t).Name() == "" {
		return ""
	}
	return reflectx.SkipPtr(t).String()
}
