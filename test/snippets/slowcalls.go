package snippets

import (
	"context"
	"sync"
	"time"

	"github.com/weirstream/weir"
)

// Risk is what the fraud service says of an order.
type Risk struct {
	Order string
	Score float64
}

type fraudClient struct {
	Score    func(context.Context, Order) (float64, error)
	ScoreAll func(context.Context, []Order) (map[string]float64, error)
}

var (
	dialFraud       func() (*fraudClient, error)
	errUnknownOrder error
)

var fraud = sync.OnceValues(dialFraud) // one client for all instances

// Assess is a struct step that waits.
type Assess struct{ client *fraudClient }

// Setup takes the shared client.
func (a *Assess) Setup() (err error) { a.client, err = fraud(); return err }

// Process makes one call.
func (a *Assess) Process(ctx context.Context, o Order, emit func(Risk)) error {
	score, err := a.client.Score(ctx, o)
	if err != nil {
		return weir.Transient(err)
	}
	emit(Risk{Order: o.ID, Score: score})
	return nil
}

var assess = weir.StructFn[*Assess]()

// Overlapped makes concurrent calls.
func Overlapped(orders weir.Composer[Order]) weir.Composer[Risk] {
	risks := weir.Apply(orders, "Assess", assess(&Assess{}), weir.Concurrent(200),
		weir.Timeout(2*time.Second), weir.PauseOnOutage(5, time.Second, time.Minute))
	return risks
}

// ProcessBatch makes one call for many orders.
func (a *Assess) ProcessBatch(ctx context.Context, orders []Order) ([]weir.Outcome[Risk], error) {
	scores, err := a.client.ScoreAll(ctx, orders)
	if err != nil {
		return nil, weir.Transient(err) // the error of every order
	}
	outcomes := make([]weir.Outcome[Risk], len(orders))
	for i, o := range orders {
		if score, ok := scores[o.ID]; ok {
			outcomes[i].Value = Risk{Order: o.ID, Score: score}
		} else {
			outcomes[i].Err = errUnknownOrder // of this one alone
		}
	}
	return outcomes, nil
}

var assessAll = weir.BatchStructFn[*Assess](100)

// Batched makes concurrent calls with batches.
func Batched(orders weir.Composer[Order]) weir.Composer[Risk] {
	risks := weir.Apply(orders, "Assess", assessAll(&Assess{}), weir.Concurrent(4),
		weir.Retry(3, 100*time.Millisecond, time.Second))
	return risks
}
