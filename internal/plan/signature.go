package plan

import (
	"crypto/sha256"
	"fmt"
	"strings"

	v1pb "github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// exactJSON is the encoder that the composer puts in the place of Beam's JSON coder.
// It reads all that Beam's has written, so it is described as that one.
const exactJSON = "github.com/weirstream/weir/internal/compose/exact.encodeJSON"

// signature describes a coder so that a person can read it, and so that it
// changes when the meaning of the bytes does and not when ids shift.
func (b *builder) signature(id string, depth int) (string, error) {
	c, err := b.coder(id, depth)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, part := range c.GetComponentCoderIds() {
		s, err := b.signature(part, depth+1)
		if err != nil {
			return "", err
		}
		parts = append(parts, s)
	}

	urn, payload := c.GetSpec().GetUrn(), c.GetSpec().GetPayload()
	var schema pipepb.Schema
	var custom v1pb.CustomCoder
	switch {
	case b.exact[string(payload)] != "":
		return b.exact[string(payload)], nil
	case urn == urnLengthPrefixCoder && len(parts) == 1:
		return parts[0], nil
	case urn == urnRowCoder && proto.Unmarshal(payload, &schema) == nil:
		return RowSignature(&schema), nil
	case urn == urnGoCustomCoder && protox.DecodeBase64(string(payload), &custom) == nil:
		if custom.GetEnc().GetName() == exactJSON {
			custom.Name = "json"
		}
		return custom.GetName() + "<" + goTypeName(custom.GetType()) + ">", nil
	case len(payload) > 0 && !b.portable:
		// Other SDKs serialize their own coders with random ids, so the same coder would look new at every start.
		parts = append(parts, fmt.Sprintf("%.4x", sha256.Sum256(payload)))
	case len(parts) == 0:
		return shortName(urn), nil
	}
	return shortName(urn) + "<" + strings.Join(parts, ", ") + ">", nil
}

func goTypeName(t *v1pb.Type) string {
	name := strings.ToLower(t.GetKind().String())
	switch {
	case t.GetExternalKey() != "":
		return t.GetExternalKey()
	case t.GetElement() != nil:
		return name + " " + goTypeName(t.GetElement())
	}
	for _, f := range t.GetFields() {
		name += " " + f.GetName() + ":" + goTypeName(f.GetType())
	}
	return name
}

// RowSignature describes a struct by its schema.
func RowSignature(s *pipepb.Schema) string {
	var fields []string
	for _, f := range s.GetFields() {
		fields = append(fields, f.GetName()+" "+FieldSignature(f.GetType()))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// FieldSignature describes the type of a field.
func FieldSignature(t *pipepb.FieldType) string {
	prefix := ""
	if t.GetNullable() {
		prefix = "*"
	}
	switch {
	case t.GetRowType() != nil:
		return prefix + RowSignature(t.GetRowType().GetSchema())
	case t.GetArrayType() != nil:
		return prefix + "[]" + FieldSignature(t.GetArrayType().GetElementType())
	case t.GetIterableType() != nil:
		return prefix + "[]" + FieldSignature(t.GetIterableType().GetElementType())
	case t.GetMapType() != nil:
		return prefix + "map[" + FieldSignature(t.GetMapType().GetKeyType()) + "]" + FieldSignature(t.GetMapType().GetValueType())
	case t.GetLogicalType() != nil:
		return prefix + t.GetLogicalType().GetUrn() + "(" + FieldSignature(t.GetLogicalType().GetRepresentation()) + ")"
	}
	return prefix + strings.ToLower(t.GetAtomicType().String())
}
