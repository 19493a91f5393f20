package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var columns = [...]string{"InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID", "Country"}

// Order is one line of an invoice.
type Order struct {
	InvoiceNo   string    `json:"invoice_no"`
	StockCode   string    `json:"stock_code"`
	Description string    `json:"description"`
	Quantity    int64     `json:"quantity"`
	InvoiceDate time.Time `json:"invoice_date"`
	UnitPrice   Money     `json:"unit_price"`
	CustomerID  string    `json:"customer_id"`
	Country     string    `json:"country"`
	Total       Money     `json:"total,omitzero"`
}

func parseOrder(line string) (Order, error) {
	f, err := splitCSV(line)
	if err != nil {
		return Order{}, err
	}
	o := Order{InvoiceNo: f[0], StockCode: f[1], Description: f[2], CustomerID: f[6], Country: f[7]}
	if o.Quantity, err = strconv.ParseInt(f[3], 10, 64); err != nil {
		return Order{}, fmt.Errorf("the quantity %q is not a whole number of up to 18 digits", f[3])
	}
	if o.InvoiceDate, err = time.Parse(time.DateTime, f[4]); err != nil {
		return Order{}, fmt.Errorf("the date %q is not a date like 2010-12-01 08:26:00", f[4])
	}
	if o.UnitPrice, err = parseMoney(f[5]); err != nil {
		return Order{}, fmt.Errorf("the price %w", err)
	}
	return o, nil
}

// splitCSV returns one line's fields, without the spaces around them. An
// encoding/csv reader for each line would cost more than all the steps together.
func splitCSV(line string) (fields [len(columns)]string, err error) {
	count := 0
	for more := true; more; count++ {
		var field string
		if quoted, ok := strings.CutPrefix(strings.TrimLeft(line, " "), `"`); ok {
			if field, line, more, err = cutQuoted(quoted); err != nil {
				return fields, fmt.Errorf("field %d %w", count+1, err)
			}
		} else {
			field, line, more = strings.Cut(line, ",")
		}
		if count < len(fields) {
			fields[count] = strings.TrimSpace(field)
		}
	}
	if count != len(fields) {
		return fields, fmt.Errorf("the line has %d fields, not %d", count, len(fields))
	}
	return fields, nil
}

// cutQuoted takes the text after an opening quote.
func cutQuoted(text string) (field, rest string, more bool, err error) {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], `""`) {
			i++
		} else if text[i] == '"' {
			stray, rest, more := strings.Cut(text[i+1:], ",")
			if strings.TrimSpace(stray) != "" {
				return "", "", false, errors.New("has text after its closing quote")
			}
			return strings.ReplaceAll(text[:i], `""`, `"`), rest, more, nil
		}
	}
	return "", "", false, errors.New("has no closing quote")
}
