package gosdk

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/compose/kv"
	descriptions "github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
)

// describer finds the exact descriptions of a program's coders, from their Go types.
type describer struct {
	exact map[string]string
	// names has all that were found under a description, since structs may share one.
	names map[string]map[string]bool
}

func newDescriber() *describer {
	return &describer{exact: map[string]string{}, names: map[string]map[string]bool{}}
}

func (d *describer) noteName(description string, t reflect.Type) {
	if d.names[description] == nil {
		d.names[description] = map[string]bool{}
	}
	d.names[description][t.String()] = true
}

// learn describes the coders of all collections, accumulators and user state.
func (d *describer) learn(edges []*graph.MultiEdge) error {
	var coders []*coder.Coder
	for _, edge := range edges {
		coders = slices.AppendSeq(append(coders, edge.AccumCoder, edge.RestrictionCoder), maps.Values(edge.StateCoders))
		for _, out := range edge.Output {
			coders = append(coders, out.To.Coder)
		}
	}
	for _, c := range slices.DeleteFunc(coders, func(c *coder.Coder) bool { return c == nil }) {
		if _, err := d.ofCoder(c); err != nil {
			return err
		}
	}
	return nil
}

func (d *describer) types() plan.Types {
	types := plan.Types{Exact: d.exact, Names: map[string]string{}}
	for description, found := range d.names {
		types.Names[description] = strings.Join(slices.Sorted(maps.Keys(found)), " or ")
	}
	return types
}

// ofType describes the coder that Beam gives a type, which only a collection shows.
func (d *describer) ofType(t reflect.Type) (string, error) {
	if kv.HasParts(t) {
		key, err := d.ofType(t.Field(0).Type)
		if err != nil {
			return "", err
		}
		value, err := d.ofType(t.Field(1).Type)
		name, _, _ := strings.Cut(t.Name(), "[")
		return fmt.Sprintf("weir.%s<%s, %s>", name, key, value), err
	}
	p, s := beam.NewPipelineWithRoot()
	if _, err := beam.TryCreateList(s, reflect.MakeSlice(reflect.SliceOf(t), 0, 0).Interface()); err != nil {
		return "", err
	}
	edges, _, err := p.Build()
	if err != nil {
		return "", err
	}
	return d.ofCoder(edges[len(edges)-1].Output[0].To.Coder)
}

func (d *describer) ofCoder(c *coder.Coder) (string, error) {
	coders := graphx.NewCoderMarshaller()
	id, err := coders.Add(c)
	if err != nil {
		return "", err
	}
	built := coders.Build()
	plain, err := plan.Signature(built, id)
	exact, own := plain, built[id]
	if c.Kind == coder.Custom { // The SDK gives it a length prefix.
		own = built[own.GetComponentCoderIds()[0]]
	}
	switch {
	case err != nil:
	case c.Kind == coder.Row:
		var row *pipepb.Schema
		if row, err = schema.FromType(c.T.Type()); err == nil {
			exact = d.ofRow(reflectx.SkipPtr(c.T.Type()), row)
			d.exact[string(own.GetSpec().GetPayload())] = exact
		}
	case c.Kind == coder.Custom && kv.HasParts(c.Custom.Type):
		exact, err = d.ofType(c.Custom.Type)
		d.exact[string(own.GetSpec().GetPayload())] = exact
	case len(c.Components) > 0:
		parts := make([]string, len(c.Components))
		for i := 0; i < len(parts) && err == nil; i++ {
			parts[i], err = d.ofCoder(c.Components[i])
		}
		name, _, _ := strings.Cut(plain, "<")
		exact = name + "<" + strings.Join(parts, ", ") + ">"
	}
	return exact, err
}

// ofRow has a blank for each field that the schema leaves out, since a row's header counts those.
func (d *describer) ofRow(t reflect.Type, row *pipepb.Schema) string {
	var fields []string
	left := row.GetFields()
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("beam"), ",")
		if len(left) == 0 || left[0].GetName() != field.Name && left[0].GetName() != name || !field.IsExported() && !field.Anonymous {
			fields = append(fields, descriptions.Blank)
			continue
		}
		// A tag may be anything, and several fields may have the same.
		if name = left[0].GetName(); !plainName.MatchString(name) || countNamed(row, name) > 1 {
			name = field.Name
		}
		fields, left = append(fields, name+" "+d.ofField(field.Type, left[0].GetType())), left[1:]
	}
	plain, exact := plan.RowSignature(row), "{"+strings.Join(fields, ", ")+"}"
	if len(left) > 0 {
		return plain // The schema is that of another type, as which this one is stored.
	}
	if t.Name() != "" {
		d.noteName(plain, t)
		d.noteName(exact, t)
	}
	return exact
}

var plainName = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]*$`)

func countNamed(row *pipepb.Schema, name string) (count int) {
	for _, field := range row.GetFields() {
		if field.GetName() == name {
			count++
		}
	}
	return count
}

func (d *describer) ofField(t reflect.Type, field *pipepb.FieldType) string {
	pointer := ""
	if field.GetNullable() {
		pointer = "*"
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case field.GetRowType() != nil:
		return pointer + d.ofRow(t, field.GetRowType().GetSchema())
	case field.GetMapType() != nil:
		return pointer + "map[" + d.ofField(t.Key(), field.GetMapType().GetKeyType()) + "]" + d.ofField(t.Elem(), field.GetMapType().GetValueType())
	case field.GetArrayType() != nil && t.Kind() == reflect.Array:
		return fmt.Sprintf("%s[%d]%s", pointer, t.Len(), d.ofField(t.Elem(), field.GetArrayType().GetElementType()))
	case field.GetArrayType() != nil && t.Elem().Kind() == reflect.Uint8:
		return pointer + "bytes"
	case field.GetArrayType() != nil:
		return pointer + "[]" + d.ofField(t.Elem(), field.GetArrayType().GetElementType())
	}
	return plan.FieldSignature(field)
}

// annotateUnions tells the planner what the inputs of each CoGroupByKey have, which the SDK shuffles as plain bytes.
func (d *describer) annotateUnions(edges []*graph.MultiEdge, pipeline *pipepb.Pipeline) error {
	for _, edge := range edges {
		if edge.Op != graph.CoGBK || len(edge.Input) == 1 {
			continue
		}
		var notes plan.Notes
		for _, in := range edge.Input {
			values, err := d.ofCoder(in.From.Coder.Components[1])
			if err != nil {
				return err
			}
			notes.Union = append(notes.Union, values)
		}
		grouping := pipeline.GetComponents().GetTransforms()[groupingIDOf(edge)]
		if grouping == nil {
			return fmt.Errorf("cannot describe the inputs of a CoGroupByKey: the Beam SDK has not given its transform the expected id; %s", useSupportedBeam)
		}
		if err := notes.Annotate(grouping); err != nil {
			return err
		}
	}
	return nil
}
