package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// These bound the work for one schema.
const (
	mostReferenceDepth = 100
	mostReferences     = 1000
)

// Schema is a schema with all that it refers to. It is shared, and never changed.
type Schema struct {
	Type       sr.SchemaType
	Text       string
	References []Reference
	// Encrypts is set if a data contract has its fields encrypted.
	Encrypts bool
}

// Reference is a schema under the name that another knows it by. In a program's own schema it either
// lacks the Schema, which the registry has, or the Version, which the registry gives.
type Reference struct {
	codec.Reference
	*Schema
}

// Imports returns what the schema refers to at any depth, each once, and after what it refers to itself.
func (s *Schema) Imports() (all []Reference) {
	seen := map[codec.Reference]bool{}
	var visit func(*Schema)
	visit = func(s *Schema) {
		for _, r := range s.References {
			if !seen[r.Reference] {
				seen[r.Reference] = true
				visit(r.Schema)
				all = append(all, r)
			}
		}
	}
	visit(s)
	return all
}

// Complete returns a program's own schema with what it refers to in the registry. No record is to blame for its error.
func (c *Client) Complete(ctx context.Context, own *Schema) (*Schema, error) {
	w, complete := walk{client: c}, *own
	complete.References = slices.Clone(own.References)
	for i, r := range own.References {
		if r.Schema != nil {
			continue
		}
		var err error
		if complete.References[i].Schema, err = w.version(ctx, r.Subject, r.Version); err != nil {
			return nil, blameless("the step's own schema", err)
		}
	}
	return &complete, nil
}

// blameless keeps only the text of an error, which may be a fault elsewhere.
func blameless(what string, err error) error { return fmt.Errorf("%s: %s", what, err.Error()) }

// walk fetches the references of one schema.
type walk struct {
	client *Client
	// fetched has nil for those whose own references are being fetched.
	fetched map[sr.SubjectVersion]*Schema
	depth   int
}

func (w *walk) schema(ctx context.Context, got sr.Schema) (_ *Schema, err error) {
	s := &Schema{Type: got.Type, Text: got.Schema, Encrypts: hasRule(got, encryption), References: make([]Reference, len(got.References))}
	for i, r := range got.References {
		s.References[i].Reference = codec.Reference(r)
		if s.References[i].Schema, err = w.version(ctx, r.Subject, r.Version); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (w *walk) version(ctx context.Context, subject string, version int) (*Schema, error) {
	at := sr.SubjectVersion{Subject: subject, Version: version}
	switch s, seen := w.fetched[at]; {
	case s != nil:
		return s, nil
	case seen:
		return nil, codec.BadSchema.Errorf("its references lead in a circle, through version %d of subject %q", version, subject)
	case w.depth == mostReferenceDepth || len(w.fetched) == mostReferences:
		return nil, codec.BadSchema.Errorf("its references are more than %d deep, or more than %d in all", mostReferenceDepth, mostReferences)
	case w.fetched == nil:
		w.fetched = map[sr.SubjectVersion]*Schema{}
	}
	if err := w.client.ids.asks.Wait(ctx); err != nil {
		return nil, err
	}
	// A version that was deleted softly still serves those that refer to it.
	got, err := w.client.fetch(sr.WithParams(ctx, sr.ShowDeleted), func(ctx context.Context, api *sr.Client) (sr.SubjectSchema, error) {
		return api.SchemaByVersion(ctx, subject, version)
	})
	if isMissing(err) {
		return nil, codec.BadSchema.Errorf("it refers to version %d of subject %q, which the registry does not have", version, subject)
	} else if err != nil {
		return nil, err
	}
	w.fetched[at] = nil
	w.depth++
	s, err := w.schema(ctx, got.Schema)
	w.depth--
	w.fetched[at] = s
	return s, err
}

// encryption starts the types of the rules that encrypt.
const encryption = "ENCRYPT"

// hasRule reports whether a data contract has a rule in force whose type starts with a prefix.
func hasRule(s sr.Schema, prefix string) bool {
	return s.SchemaRuleSet != nil && slices.ContainsFunc(s.SchemaRuleSet.DomainRules, func(rule sr.SchemaRule) bool {
		return !rule.Disabled && strings.HasPrefix(rule.Type, prefix)
	})
}
