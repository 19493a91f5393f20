package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/schemas/frame"
)

// Target is a schema to write with. Its GUID is empty if the registry is too old to have one.
type Target struct {
	*Schema
	ID   int
	GUID string
}

var errContract = errors.New("it has rules, such as for encryption, and Weir applies none")

// Target returns the schema that the settings choose for a subject. No element is to blame for its error.
func (c *Client) Target(ctx context.Context, subject string, own *Schema) (Target, error) {
	t, err := c.target(ctx, subject, own, nil)
	if err != nil {
		return t, blameless(fmt.Sprintf("subject %q", subject), err)
	}
	return t, nil
}

// target registers the schema only as quota allows, unless that is nil.
func (c *Client) target(ctx context.Context, subject string, own *Schema, quota *rate.Limiter) (t Target, err error) {
	var got sr.SubjectSchema
	switch w := c.settings.Writing; {
	case w.ID > 0:
		got, err = c.askFor(ctx, frame.ID{Number: w.ID})
		got.ID = w.ID
	case w.Latest:
		got, err = c.fetch(ctx, func(ctx context.Context, api *sr.Client) (sr.SubjectSchema, error) {
			return api.SchemaByVersion(ctx, subject, -1)
		})
	default:
		t.Schema = own
		got, err = c.publish(ctx, subject, own, map[*Schema]int{}, quota)
	}
	// Confluent's serializers apply rules only with a schema that is not their own. A reader would decrypt either.
	if err == nil && (hasRule(got.Schema, encryption) || t.Schema == nil && hasRule(got.Schema, "")) {
		err = fmt.Errorf("schema %d is a data contract: %w", got.ID, errContract)
	}
	if err == nil && t.Schema == nil {
		t.Schema, err = (&walk{client: c}).schema(ctx, got.Schema)
	}
	t.ID, t.GUID = got.ID, got.GUID
	return t, err
}

// publish finds a program's own schema under a subject, and registers it if it is not there and may be. versions has the references that are done.
func (c *Client) publish(ctx context.Context, subject string, own *Schema, versions map[*Schema]int, quota *rate.Limiter) (sr.SubjectSchema, error) {
	sent := sr.Schema{Type: own.Type, Schema: own.Text}
	for _, r := range own.References {
		if r.Version == 0 && versions[r.Schema] == 0 {
			got, err := c.publish(ctx, r.Subject, r.Schema, versions, nil)
			if err != nil {
				return got, blameless(fmt.Sprintf("its import %q", r.Subject), err) // Every subject needs it.
			}
			versions[r.Schema] = got.Version
		}
		sent.References = append(sent.References, sr.SchemaReference{Name: r.Name, Subject: r.Subject, Version: max(r.Version, versions[r.Schema])})
	}
	if c.settings.Normalize {
		ctx = sr.WithParams(ctx, sr.Normalize)
	}
	lookUp := func(ctx context.Context, api *sr.Client) (sr.SubjectSchema, error) {
		return api.LookupSchema(ctx, subject, sent)
	}
	// Looking first spares a login that may only read a refusal of what is there already.
	got, err := c.fetch(ctx, lookUp)
	switch {
	case !isMissing(err):
		return got, err
	case !c.settings.Register:
		return got, fmt.Errorf("it lacks the step's schema, and auto.register.schemas is false; register the schema: %w", err)
	case quota != nil && quota.Tokens() < 1:
		return got, errTooManySubjects
	}
	err = c.ask(ctx, func(ctx context.Context, api *sr.Client) error {
		_, err := api.RegisterSchema(ctx, subject, sent, -1, -1)
		return err
	})
	if err != nil {
		return got, fmt.Errorf("registering the step's schema: %w", err)
	}
	if quota != nil {
		quota.Reserve() // Only now, or a subject that refuses the schema would use up what the others need.
	}
	if got, err = c.fetch(ctx, lookUp); err != nil {
		return got, blameless("it has just been registered", err) // The server that answers may lag.
	}
	return got, nil
}
