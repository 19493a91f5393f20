package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

var (
	wholeLine       = weir.OriginFn(func(line string) string { return line })
	parse           = weir.MapFn(parseOrder)
	enrichCustomers = weir.MapFn(addTotalForCustomer)
	enrichAnyone    = weir.MapFn(addTotal)
	validate        = weir.FilterFn(isSale)
)

// process turns CSV lines into valid orders and failures.
func process(s beam.Scope, lines beam.PCollection, allowGuests bool) weir.Result {
	enrich := enrichCustomers
	if allowGuests {
		enrich = enrichAnyone
	}
	in := weir.Of[string](s, lines).WithOrigin(wholeLine)
	parsed := weir.Apply(in, "Parse", parse)
	enriched := weir.Apply(parsed, "Enrich", enrich)
	return weir.Apply(enriched, "Validate", validate).Result()
}

var errGuest = errors.New("the order has no CustomerID")

func addTotalForCustomer(o Order) (Order, error) {
	if o.CustomerID == "" {
		return o, errGuest
	}
	return addTotal(o)
}

func addTotal(o Order) (_ Order, err error) {
	o.Total, err = o.UnitPrice.times(o.Quantity)
	return o, err
}

func isSale(o Order) (bool, error) {
	switch {
	case strings.HasPrefix(o.InvoiceNo, "C"):
		return false, nil // a cancellation: dropped, but no failure
	case o.Quantity <= 0:
		return false, fmt.Errorf("the quantity %d is not above zero", o.Quantity)
	case o.UnitPrice <= 0:
		return false, fmt.Errorf("the price %v is not above zero", o.UnitPrice)
	}
	return true, nil
}
