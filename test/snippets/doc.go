// Package snippets has the Go code of the manual, with what it needs to compile.
// A test in docs checks that every paragraph of a snippet is here or in examples/first.
package snippets

import (
	"context"
	"time"
)

// The manual's element types.
type (
	// Message is what enters a flow.
	Message struct{ Payload string }
	// Record is an origin with an encoding of its own.
	Record struct{ Data []byte }
	// Line is a part of an Order.
	Line struct{ Item string }
	// Order is what steps work on.
	Order struct {
		ID, Currency, Customer, Country string
		Total                           float64
		Date                            time.Time
	}
)

// Client is a resource of a struct step.
type Client struct {
	Convert func(ctx context.Context, amount float64, currency string, rates []float64) (float64, error)
}

// The functions that the manual leaves to its reader.
var (
	parseOrder func(Message) (Order, error)
	split      func(Order) ([]Line, error)
	check      func(Line) (bool, error)
	dial       func(context.Context) (*Client, error)
)
