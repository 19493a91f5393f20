package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// Elements may have this many subjects registered. A registry keeps each for good, and a client cannot tell a new topic from garbage.
const subjectsAtOnce, subjectEvery = 1000, time.Minute

var errTooManySubjects = fmt.Errorf("it lacks the step's schema, and elements have had as many subjects registered as they may, "+
	"which is %d and then one a minute; if the topic is right, register the schema", subjectsAtOnce)

// ChosenTarget is [Client.Target] for a subject that an element has chosen, and that may so be any garbage. The element waits
// its turn, and is to blame for what the registry says of that subject alone, since other elements can go on.
func (c *Client) ChosenTarget(ctx context.Context, subject string, own *Schema) (Target, error) {
	if err := c.ids.asks.Wait(ctx); err != nil {
		return Target{}, err
	}
	t, err := c.target(ctx, subject, own, c.newSubjects)
	switch {
	case err == nil:
		return t, nil
	case isMissing(err) || isIncompatible(err) || codec.IsFault(err) || errors.Is(err, errTooManySubjects) || errors.Is(err, errContract):
		return t, codec.BadElement.Errorf("subject %q: %v", subject, err)
	}
	return t, blameless(fmt.Sprintf("subject %q", subject), err)
}

func isIncompatible(err error) bool {
	return answered(err, http.StatusConflict, http.StatusConflict, sr.ErrIncompatibleSchema.Code)
}
