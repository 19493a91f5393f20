package protobuf

import (
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/weirstream/weir/internal/schemas/registry"

	// A registry has these built in, so a schema imports them with no reference.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

//go:embed confluent
var confluentFiles embed.FS

// rootFile is the name of the schema that is compiled, which a registry does not keep.
const rootFile = "schema"

func isBuiltIn(path string) bool {
	return strings.HasPrefix(path, "google/protobuf/") || strings.HasPrefix(path, "google/type/") || strings.HasPrefix(path, "confluent/")
}

// compile reads no file: an import is one of the schema's references, or built in.
func compile(s *registry.Schema) (protoreflect.FileDescriptor, error) {
	texts := map[string]string{}
	for _, r := range s.Imports() {
		texts[r.Name] = r.Text
	}
	texts[rootFile] = s.Text
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		if text, ok := texts[path]; ok {
			return source(path, text), nil
		}
		if file, err := confluentFiles.Open(path); err == nil {
			return protocompile.SearchResult{Source: file}, nil
		}
		if file, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil && isBuiltIn(path) {
			return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(file)}, nil
		}
		return protocompile.SearchResult{}, errors.New("the schema has no reference for this import")
	}))}
	files, err := compiler.Compile(context.Background(), rootFile)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// source takes both forms that a registry has: a .proto file, and a descriptor in base64.
func source(path, text string) protocompile.SearchResult {
	file := new(descriptorpb.FileDescriptorProto)
	if encoded, err := base64.StdEncoding.DecodeString(text); err == nil && proto.Unmarshal(encoded, file) == nil {
		file.Name = &path
		return protocompile.SearchResult{Proto: file}
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}
}

// schemaOf returns a generated file as a schema, whose imports have their paths as their subjects. done has the files so far.
func schemaOf(file protoreflect.FileDescriptor, done map[string]*registry.Schema) (*registry.Schema, error) {
	if s := done[file.Path()]; s != nil {
		return s, nil
	}
	if file.IsPlaceholder() {
		return nil, fmt.Errorf("the program does not link the generated code of %s", file.Path())
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(protodesc.ToFileDescriptorProto(file))
	s := &registry.Schema{Type: sr.TypeProtobuf, Text: base64.StdEncoding.EncodeToString(encoded)}
	for i := 0; i < file.Imports().Len() && err == nil; i++ {
		if imported := file.Imports().Get(i); !isBuiltIn(imported.Path()) {
			var r registry.Reference
			r.Name, r.Subject = imported.Path(), imported.Path()
			r.Schema, err = schemaOf(imported.FileDescriptor, done)
			s.References = append(s.References, r)
		}
	}
	done[file.Path()] = s
	return s, err
}

// messageAt follows an index: that of a message in its file, then of one within that, and so on.
func messageAt(file protoreflect.FileDescriptor, index []int) (message protoreflect.MessageDescriptor, err error) {
	messages := file.Messages()
	for _, i := range index {
		if i < 0 || i >= messages.Len() {
			return nil, fmt.Errorf("it has no message at the index %v", index)
		}
		message = messages.Get(i)
		messages = message.Messages()
	}
	return message, nil
}

// indexOf returns the index of the message with this name among messages, at any depth, or nil.
func indexOf(messages protoreflect.MessageDescriptors, name protoreflect.FullName) []int {
	for i := range messages.Len() {
		if messages.Get(i).FullName() == name {
			return []int{i}
		}
		if within := indexOf(messages.Get(i).Messages(), name); within != nil {
			return append([]int{i}, within...)
		}
	}
	return nil
}
