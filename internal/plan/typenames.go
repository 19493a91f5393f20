package plan

import (
	"maps"
	"slices"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// NameTypes lets a refusal of the plan's manifest name the structs that have changed. A
// pipeline does not have their names, so nameOf gives that of a schema, or "" if it has none.
func (p *Plan) NameTypes(pipeline *pipepb.Pipeline, nameOf func(*pipepb.Schema) string) {
	found := map[string]map[string]bool{}
	for _, c := range pipeline.GetComponents().GetCoders() {
		var row pipepb.Schema
		if c.GetSpec().GetUrn() != urnRowCoder || proto.Unmarshal(c.GetSpec().GetPayload(), &row) != nil {
			continue
		}
		eachRow(&row, func(row *pipepb.Schema) {
			signature, name := rowSignature(row), nameOf(row)
			if name == "" {
				return
			}
			if found[signature] == nil {
				found[signature] = map[string]bool{}
			}
			found[signature][name] = true
		})
	}
	p.typeNames = map[string]string{}
	for signature, names := range found {
		// The manifest does not tell apart structs that have the same fields.
		p.typeNames[signature] = strings.Join(slices.Sorted(maps.Keys(names)), " or ")
	}
}

// eachRow visits a schema and those of the structs within it.
func eachRow(row *pipepb.Schema, visit func(*pipepb.Schema)) {
	visit(row)
	var within func(*pipepb.FieldType)
	within = func(t *pipepb.FieldType) {
		switch {
		case t.GetRowType() != nil:
			eachRow(t.GetRowType().GetSchema(), visit)
		case t.GetArrayType() != nil:
			within(t.GetArrayType().GetElementType())
		case t.GetMapType() != nil:
			within(t.GetMapType().GetKeyType())
			within(t.GetMapType().GetValueType())
		}
	}
	for _, f := range row.GetFields() {
		within(f.GetType())
	}
}
