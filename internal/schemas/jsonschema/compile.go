package jsonschema

import (
	"errors"
	"net/url"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// base gives a schema with no $id a place, against which its relative references resolve.
const base = "registry:///"

// compile returns a schema and all the subschemas that it may reach, each once.
func compile(s *registry.Schema) (root *jsonschema.Schema, all map[*jsonschema.Schema]bool, err error) {
	document, err := codec.ParseJSON([]byte(s.Text))
	if err != nil {
		return nil, nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(references(s.Imports()))
	// A vocabulary is shown every subschema. A walk from the root would miss those that only a $dynamicRef leads to.
	all = map[*jsonschema.Schema]bool{}
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{URL: base + "all", Compile: func(c *jsonschema.CompilerContext, _ map[string]any) (none jsonschema.SchemaExt, _ error) {
		all[c.Enqueue(nil)] = true
		return none, nil
	}})
	if err := compiler.AddResource(base+"schema", document); err != nil {
		return nil, nil, err
	}
	if root, err = compiler.Compile(base + "schema"); err != nil {
		return nil, nil, errors.New(strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), base, "")), " "))
	}
	return root, all, nil
}

// quiet returns a schema that holds for the same values, and keeps no errors: the library asks of an "if" only whether it holds.
func quiet(s *jsonschema.Schema) *jsonschema.Schema {
	wrapper := *ifElseFalse()
	wrapper.If, wrapper.Location = s, s.Location
	return &wrapper
}

// ifElseFalse is compiled, since a schema needs some private fields. It is never changed.
var ifElseFalse = sync.OnceValue(func() *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	_ = compiler.AddResource(base+"quiet", map[string]any{"if": map[string]any{}, "else": false}) // Else MustCompile fails.
	return compiler.MustCompile(base + "quiet")
})

// references takes the place of the library's loader, which would read any file that a $ref names.
type references []registry.Reference

// Load gets a $ref that has been resolved against some $id. So a reference with a relative name matches by its end, and the longest wins.
func (all references) Load(address string) (any, error) {
	if plain, err := url.PathUnescape(address); err == nil {
		address = plain
	}
	var text string
	longest := 0
	for _, r := range all {
		name := strings.TrimLeft(strings.TrimSuffix(r.Name, "#"), "./")
		if (address == name || strings.HasSuffix(address, "/"+name)) && len(name) > longest {
			text, longest = r.Text, len(name)
		}
	}
	if longest == 0 {
		return nil, errors.New("it is none of the schema's references, and no file or URL is read")
	}
	return codec.ParseJSON([]byte(text))
}
