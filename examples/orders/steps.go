package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir"
)

var (
	wholeLine       = weir.OriginFn(func(line string) string { return line })
	parse           = weir.MapFn(parseOrder)
	enrichCustomers = weir.MapFn(addTotalForCustomer)
	enrichAnyone    = weir.MapFn(addTotal)
	validate        = weir.FilterFn(isSale)
)

// process keeps the valid orders, with their totals.
func process(parsed weir.Composer[Order], allowGuests bool) weir.Composer[Order] {
	enrich := enrichCustomers
	if allowGuests {
		enrich = enrichAnyone
	}
	enriched := weir.Apply(parsed, "Enrich", enrich)
	return weir.Apply(enriched, "Validate", validate)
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
