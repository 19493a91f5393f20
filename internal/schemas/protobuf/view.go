package protobuf

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirstream/weir/internal/schemas/registry"
)

// View turns one message's payloads into Protobuf's JSON and back, with no generated code.
type View struct {
	message protoreflect.MessageDescriptor
	// types has what an Any may hold: the messages of the schema and its imports.
	types *dynamicpb.Types
}

// NewView compiles a schema for its message at an index.
func NewView(s *registry.Schema, index []int) (*View, error) {
	file, err := compile(s)
	if err != nil {
		return nil, err
	}
	files := new(protoregistry.Files)
	register(files, file)
	message, err := messageAt(file, index)
	return &View{message, dynamicpb.NewTypes(files)}, err
}

func register(files *protoregistry.Files, file protoreflect.FileDescriptor) {
	if files.RegisterFile(file) != nil { // Another has imported it.
		return
	}
	for i := range file.Imports().Len() {
		register(files, file.Imports().Get(i).FileDescriptor)
	}
}

// ToJSON has the fields under their names in the schema, also those that are zero. It fails for a payload that JSON would not show whole.
func (v *View) ToJSON(payload []byte) ([]byte, error) {
	whole, err := v.parseWhole(v.message, payload, 0)
	if err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, AllowPartial: true, Resolver: v.types}.Marshal(whole)
	var compact bytes.Buffer
	if err == nil { // The library varies its spaces on purpose.
		err = json.Compact(&compact, text)
	}
	return compact.Bytes(), err
}

// FromJSON takes what [View.ToJSON] gives.
func (v *View) FromJSON(text []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(v.message)
	if err := (protojson.UnmarshalOptions{Resolver: v.types}).Unmarshal(text, message); err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{}, message)
}
