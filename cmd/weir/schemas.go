package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/settings"
	"github.com/weirstream/weir/internal/schemas/view"
)

// schemaFlags say how to reach a Schema Registry. A flag that was not given is nil.
type schemaFlags struct{ url, config *string }

func (f *schemaFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("schema-registry", "show and take Avro, Protobuf and JSON Schema as JSON, with the registry at this `URL`, or at several with commas",
		func(url string) error { f.url = &url; return nil })
	flags.Func("schema-registry-config", "the same, with a properties `file` for the registry's URL, login and TLS (default: those settings of --client-config)",
		func(path string) error { f.config = &path; return nil })
	must(cmd.MarkFlagFilename("schema-registry-config"))
}

// open returns nil if neither flag was given.
func (f *schemaFlags) open(kafka *connection) (*view.Viewer, error) {
	source := settings.Source{Given: map[string][]byte{}}
	switch {
	case f.url == nil && f.config == nil:
		return nil, nil
	case f.url != nil && *f.url == "" || f.config != nil && *f.config == "": // An unset shell variable would have JSON sent as it is.
		return nil, usagef("--schema-registry needs a URL, and --schema-registry-config the name of a file")
	case f.config != nil:
		source.File = *f.config
	default:
		cluster, err := kafka.cluster()
		if err != nil {
			return nil, err
		}
		source.File = cluster.File
	}
	if f.url != nil {
		source.Given[settings.FullName("url")] = []byte(*f.url)
	}
	loaded, err := source.Load()
	if err != nil {
		return nil, err
	}
	return view.Open(loaded)
}

func encodedPart(r *spec.Record, part codec.Part) codec.Encoded {
	e := codec.Encoded{Data: r.Value}
	if part == codec.Key {
		e.Data = r.Key
	}
	for _, h := range r.Headers {
		if h.Key == part.Header() {
			e.Header = h.Value
		}
	}
	return e
}

// schemaJSON is a public contract. It says what a registry has made of a key or a value.
type schemaJSON struct {
	ID    *int   `json:"id,omitempty"`
	GUID  string `json:"guid,omitempty"`
	Type  string `json:"type,omitempty"`
	Error string `json:"error,omitempty"`
}

// decoded is a key or a value as JSON, or why it is not. It is zero for one that has no schema.
type decoded struct {
	schema *schemaJSON
	json   json.RawMessage
	// about names the schema for a person.
	about string
}

// decode gives a letter its key and value as JSON. It fails only if the registry does.
func (r *reading) decode(ctx context.Context, l *letter) (err error) {
	if r.viewer == nil || l.Source == nil || l.Omitted {
		return nil
	}
	if l.key, err = r.decodePart(ctx, l.Source, codec.Key); err == nil {
		l.value, err = r.decodePart(ctx, l.Source, codec.Value)
	}
	return err
}

func (r *reading) decodePart(ctx context.Context, source *spec.Record, part codec.Part) (d decoded, err error) {
	e := encodedPart(source, part)
	if !codec.LooksFramed(e) {
		return d, nil
	}
	shown, err := r.viewer.Show(ctx, e)
	if err != nil && !codec.IsFault(err) {
		return d, err
	}
	d.schema, d.json = new(schemaJSON), shown.JSON
	if id := shown.ID; id != nil && id.GUID == "" {
		d.schema.ID = &id.Number
	} else if id != nil {
		d.schema.GUID = id.GUID
	}
	if err != nil {
		d.schema.Error, d.about = err.Error(), "not decoded: "+err.Error()
	} else {
		d.about = fmt.Sprintf("%v (%s)", shown.ID, framed.NameOf(*shown.Type))
	}
	if shown.Type != nil {
		d.schema.Type = shown.Type.String()
	}
	return d, nil
}

// indented stops indenting where that would make the text many times as long.
func (d decoded) indented() string {
	const mostIndented = 16 << 10
	var text bytes.Buffer
	if len(d.json) > mostIndented || json.Indent(&text, d.json, "", "  ") != nil {
		return string(d.json)
	}
	return text.String()
}

// hint tells of the flag, once, and on standard error so that the output stays as it is.
func (r *reading) hint(l letter) {
	if r.viewer == nil && !r.hinted && !r.json && l.Source != nil && codec.LooksFramed(encodedPart(l.Source, codec.Value)) {
		r.hinted = true
		r.notef("the value of %s seems to have a schema; --schema-registry shows it as JSON", letterID(l.At))
	}
}
