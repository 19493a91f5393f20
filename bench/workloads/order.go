//go:build linux

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Order is one line of an invoice, under the rules of examples/orders. Amounts are in
// thousandths. Order.java does the same work in the same way.
type Order struct {
	Invoice, Stock, Description string
	Quantity                    int64
	Date                        time.Time
	Price                       int64
	Customer, Country           string
	Total                       int64
}

func parseOrder(value []byte) (Order, error) {
	f, err := splitCSV(string(value))
	if err != nil {
		return Order{}, err
	}
	o := Order{Invoice: f[0], Stock: f[1], Description: f[2], Customer: f[6], Country: f[7]}
	var ok bool
	if o.Quantity, ok = parseQuantity(f[3]); !ok {
		return Order{}, errors.New(`the quantity "` + f[3] + `" is not a whole number`)
	}
	if o.Date, ok = parseDate(f[4]); !ok {
		return Order{}, errors.New(`the date "` + f[4] + `" is not a date`)
	}
	if o.Price, ok = parsePrice(f[5]); !ok {
		return Order{}, errors.New(`the price "` + f[5] + `" is not an amount`)
	}
	return o, nil
}

var (
	errColumns  = errors.New("the line is not 8 fields of CSV")
	errGuest    = errors.New("the order has no CustomerID")
	errTooLarge = errors.New("the total is too large an amount")
)

func enrichOrder(o Order) (Order, error) {
	if o.Customer == "" {
		return o, errGuest
	}
	o.Total = o.Price * o.Quantity
	if o.Quantity != 0 && o.Total/o.Quantity != o.Price {
		return o, errTooLarge
	}
	return o, nil
}

// validateOrder drops a cancellation without a failure.
func validateOrder(o Order) (bool, error) {
	if strings.HasPrefix(o.Invoice, "C") {
		return false, nil
	}
	if o.Quantity <= 0 {
		return false, fmt.Errorf("the quantity %d is not above zero", o.Quantity)
	}
	if o.Price <= 0 {
		return false, fmt.Errorf("the price %s is not above zero", appendAmount(nil, o.Price))
	}
	return true, nil
}

func splitCSV(line string) (columns [8]string, err error) {
	for i := range columns {
		end := 0
		if strings.HasPrefix(line, `"`) {
			// A doubled quote reads as one quoted run that ends and another that starts.
			for end < len(line) && line[end] == '"' {
				length := strings.IndexByte(line[end+1:], '"')
				if length < 0 {
					return columns, errColumns
				}
				end += length + 2
			}
			columns[i] = strings.ReplaceAll(line[1:end-1], `""`, `"`)
		} else {
			if end = strings.IndexByte(line, ','); end < 0 {
				end = len(line)
			}
			columns[i] = line[:end]
		}
		var more bool
		if line, more = strings.CutPrefix(line[end:], ","); more == (i == len(columns)-1) || !more && line != "" {
			return columns, errColumns
		}
	}
	return columns, nil
}

func parseQuantity(text string) (int64, bool) {
	text, negative := strings.CutPrefix(text, "-")
	n, ok := digits(text)
	if negative {
		n = -n
	}
	return n, ok
}

func parsePrice(text string) (int64, bool) {
	whole, fraction, hasPoint := strings.Cut(text, ".")
	units, ok := digits(whole)
	if !ok || len(whole) > 15 || len(fraction) > 3 {
		return 0, false
	}
	part, ok := digits(fraction)
	return units*1000 + part*[...]int64{0, 100, 10, 1}[len(fraction)], ok || !hasPoint
}

// parseDate reads 2010-12-01 08:26:00.
func parseDate(text string) (time.Time, bool) {
	const separators = "-- ::"
	if len(text) != len(time.DateTime) {
		return time.Time{}, false
	}
	var parts [6]int
	for i, start := 0, 0; i < len(parts); i++ {
		end := 4 + 3*i
		n, ok := digits(text[start:end])
		if !ok || i < len(separators) && text[end] != separators[i] {
			return time.Time{}, false
		}
		parts[i], start = int(n), end+1
	}
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], 0, time.UTC)
	_, month, day := t.Date() // time.Date carries what is out of range.
	return t, int(month) == parts[1] && day == parts[2] && parts[4] < 60 && parts[5] < 60
}

func (o Order) json() []byte {
	b := make([]byte, 0, 256)
	b = appendQuoted(append(b, `{"invoice_no":`...), o.Invoice)
	b = appendQuoted(append(b, `,"stock_code":`...), o.Stock)
	b = appendQuoted(append(b, `,"description":`...), o.Description)
	b = strconv.AppendInt(append(b, `,"quantity":`...), o.Quantity, 10)
	b = o.Date.AppendFormat(append(b, `,"invoice_date":"`...), time.RFC3339)
	b = appendAmount(append(b, `","unit_price":`...), o.Price)
	b = appendQuoted(append(b, `,"customer_id":`...), o.Customer)
	b = appendQuoted(append(b, `,"country":`...), o.Country)
	if o.Total != 0 {
		b = appendAmount(append(b, `,"total":`...), o.Total)
	}
	return append(b, '}')
}

func appendQuoted(b []byte, text string) []byte {
	b = append(b, '"')
	plain := 0
	for i := range len(text) {
		if c := text[i]; c == '"' || c == '\\' {
			b, plain = append(append(b, text[plain:i]...), '\\'), i
		} else if c < ' ' {
			b, plain = fmt.Appendf(append(b, text[plain:i]...), `\u%04x`, c), i+1
		}
	}
	return append(append(b, text[plain:]...), '"')
}

func appendAmount(b []byte, amount int64) []byte {
	if amount < 0 {
		b, amount = append(b, '-'), -amount
	}
	return append(strconv.AppendInt(b, amount/1000, 10), '.', '0'+byte(amount/100%10), '0'+byte(amount/10%10), '0'+byte(amount%10))
}
