package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// mostAnys bounds how many may lie within each other. Each has a copy of the bytes of all within it, and starts the library's count of levels anew.
const mostAnys = 16

// parseWhole refuses a payload with a field that JSON would leave out. anys counts those that it is within.
func (v *View) parseWhole(of protoreflect.MessageDescriptor, payload []byte, anys int) (proto.Message, error) {
	message, options := dynamicpb.NewMessage(of), unmarshal
	options.Resolver, options.AllowPartial = v.types, true
	if err := options.Unmarshal(payload, message); err != nil {
		return nil, err
	}
	return message, v.checkKnown(message, anys)
}

func (v *View) checkKnown(m protoreflect.Message, anys int) (err error) {
	if len(m.GetUnknown()) > 0 {
		return errors.New("it has fields that the schema lacks, or has with another type")
	}
	if m.Descriptor().FullName() == "google.protobuf.Any" {
		return v.checkAny(m, anys)
	}
	visit := func(value protoreflect.Value) bool {
		if inner, ok := value.Interface().(protoreflect.Message); ok {
			err = v.checkKnown(inner, anys)
		}
		return err == nil
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool { return visit(item) })
		case field.IsList():
			for i := 0; i < value.List().Len() && err == nil; i++ {
				visit(value.List().Get(i))
			}
		default:
			visit(value)
		}
		return err == nil
	})
	return err
}

// checkAny parses what the library has taken for mere bytes.
func (v *View) checkAny(m protoreflect.Message, anys int) error {
	fields := m.Descriptor().Fields()
	url, packed := fields.ByNumber(1), fields.ByNumber(2)
	switch {
	case url == nil || packed == nil || packed.Kind() != protoreflect.BytesKind || packed.IsList():
		return errors.New("its schema has a google.protobuf.Any of its own")
	case !m.Has(url) && !m.Has(packed):
		return nil
	case anys == mostAnys:
		return fmt.Errorf("it has more than %d levels of Any", mostAnys)
	}
	held, err := v.types.FindMessageByURL(m.Get(url).String())
	if err != nil {
		return fmt.Errorf("it has an Any of the type %.200q, which the schema lacks", m.Get(url).String())
	}
	_, err = v.parseWhole(held.Descriptor(), m.Get(packed).Bytes(), anys+1)
	return err
}
