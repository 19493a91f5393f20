package registry

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
)

// ids is what a client knows of the ids in records, which may be any garbage.
//
// Only the registry can tell a new schema from garbage, so every new id is asked for. What protects the
// registry is that a record waits its turn, and never that it is refused unasked.
type ids struct {
	mu      sync.Mutex
	known   Cache[frame.ID, *Schema]
	refused Cache[frame.ID, refusal]
	flights singleflight.Group

	// asks paces all requests for ids, references and the subjects that elements choose. An id that was unknown a moment ago is asked for again only as repeats allows.
	asks, repeats *rate.Limiter
	// patience allows some new ids to be waited for. Without a limit, garbage would pass at less than a record a second.
	patience *rate.Limiter
}

type refusal struct {
	fault error
	until time.Time
	// isUnknown is false for a schema whose references are wrong, which takes many requests to find out.
	isUnknown bool
}

const (
	asksASecond, asksAtOnce = 20, 100
	unknownFor, wrongFor    = time.Second, time.Minute
)

// replicaPauses are for an id that the server which is asked has yet to hear of from the one that has registered it.
var replicaPauses = []time.Duration{100 * time.Millisecond, 400 * time.Millisecond, time.Second}

func newIDs() ids {
	return ids{
		known: Cache[frame.ID, *Schema]{}, refused: Cache[frame.ID, refusal]{},
		asks: rate.NewLimiter(asksASecond, asksAtOnce), repeats: rate.NewLimiter(1, 5), patience: rate.NewLimiter(rate.Every(30*time.Second), 3),
	}
}

// Impatient is for a reader of old records, whose schemas every server has long had.
func (c *Client) Impatient() { c.ids.patience.SetBurst(0) }

// ByID returns the schema that a record names.
func (c *Client) ByID(ctx context.Context, id frame.ID) (*Schema, error) {
	c.ids.mu.Lock()
	s, earlier := c.ids.known[id], c.ids.refused[id]
	c.ids.mu.Unlock()
	if s != nil {
		return s, nil
	}
	if slices.Contains(c.settings.Unknown, id.String()) {
		return nil, codec.UnknownSchema.Errorf("it names schema %v, which is among weir.unknown.schema.ids", id)
	}
	if earlier.fault != nil && (!earlier.isUnknown || !c.ids.repeats.Allow()) && time.Now().Before(earlier.until) {
		return nil, earlier.fault
	}
	// Others may wait for the same answer, so this caller's stop must not end the request.
	flight := c.ids.flights.DoChan(id.String(), func() (any, error) { return c.learn(context.WithoutCancel(ctx), id, earlier.fault == nil) })
	select {
	case result := <-flight:
		return result.Val.(*Schema), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Client) learn(ctx context.Context, id frame.ID, isNew bool) (s *Schema, err error) {
	got, err := c.askFor(ctx, id)
	if isUnknown(err) && isNew && c.ids.patience.Allow() {
		for i := 0; i < len(replicaPauses) && isUnknown(err); i++ {
			time.Sleep(replicaPauses[i])
			got, err = c.askFor(ctx, id)
		}
	}
	if err == nil {
		s, err = (&walk{client: c}).schema(ctx, got.Schema)
	}
	refused := refusal{until: time.Now().Add(wrongFor)}
	if isUnknown(err) {
		refused = refusal{until: time.Now().Add(unknownFor), isUnknown: true}
		err = codec.UnknownSchema.Errorf("it names schema %v, which the Schema Registry at %v does not have", id, c.settings.URLs[0])
	} else if err != nil {
		err = fmt.Errorf("schema %v: %w", id, err)
	}
	c.ids.mu.Lock()
	defer c.ids.mu.Unlock()
	if err == nil {
		c.ids.known.Put(id, s)
		delete(c.ids.refused, id)
	} else if codec.IsFault(err) {
		refused.fault = err
		c.ids.refused.Put(id, refused)
	}
	return s, err
}

func isUnknown(err error) bool { return answered(err, http.StatusNotFound, sr.ErrSchemaNotFound.Code) }

func (c *Client) askFor(ctx context.Context, id frame.ID) (sr.SubjectSchema, error) {
	if err := c.ids.asks.Wait(ctx); err != nil {
		return sr.SubjectSchema{}, err
	}
	return c.fetch(ctx, func(ctx context.Context, api *sr.Client) (got sr.SubjectSchema, err error) {
		if id.GUID != "" {
			return api.SchemaByGUID(ctx, id.GUID)
		}
		// SchemaByID would leave the GUID out.
		err = api.Do(ctx, http.MethodGet, "/schemas/ids/"+id.String(), nil, &got)
		return got, err
	})
}
