package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseNamesWhatIsWrong(t *testing.T) {
	for line, want := range map[string]string{
		`1,A,B,2,2024-03-01 09:15:00,1.5,7`:         "7 fields, not 8",
		`1,A,B,2,2024-03-01 09:15:00,1.5,7,UK,`:     "9 fields, not 8",
		`1,A,"B,2,2024-03-01 09:15:00,1.5,7,UK`:     "field 3 has no closing quote",
		`1,A,"B"x,2,2024-03-01 09:15:00,1.5,7,UK`:   "field 3 has text after its closing quote",
		`1,A,B,2.5,2024-03-01 09:15:00,1.5,7,UK`:    `quantity "2.5"`,
		`1,A,B,2,01/03/2024 09:15,1.5,7,UK`:         `date "01/03/2024 09:15"`,
		`1,A,B,2,2024-02-30 09:15:00,1.5,7,UK`:      `date "2024-02-30 09:15:00"`,
		`1,A,B,2,2024-03-01 09:15:00,"1,5",7,UK`:    `price "1,5"`,
		`1,A,B,2,2024-03-01 09:15:00,0.0001,7,EIRE`: `price "0.0001"`,
	} {
		if _, err := parseOrder(line); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestSplitReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want [len(columns)]string
		for i := range want {
			want[i] = strings.TrimSpace(rapid.StringOf(rapid.SampledFrom([]rune(`a", é`))).Draw(t, "field"))
		}
		var line strings.Builder
		if err := csv.NewWriter(&line).WriteAll([][]string{want[:]}); err != nil {
			t.Fatal(err)
		}
		if got, err := splitCSV(strings.TrimSuffix(line.String(), "\n")); err != nil || got != want {
			t.Fatalf("%s: got %q, %v", line.String(), got, err)
		}
	})
}

func TestMoneyIsParsedExactlyOrNotAtAll(t *testing.T) {
	for text, want := range map[string]string{
		"2.55": "2.550", "18": "18.000", "0.001": "0.001", ".5": "0.500", "0.0": "0.000", "-0.01": "-0.010",
		"1.2500000": "1.250", "-11062.06": "-11062.060", "9007199254740.993": "9007199254740.993",
	} {
		if got, err := parseMoney(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", ".", "-", "-.", ".-5", "1.2.3", "1.0001", "1e3", "NaN", "£2", "1_000", "99999999999999999"} {
		if got, err := parseMoney(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestOverflowIsAnError(t *testing.T) {
	for _, o := range []Order{
		{Quantity: 1 << 32, UnitPrice: 1 << 32},
		{Quantity: -1, UnitPrice: math.MinInt64},
		{Quantity: math.MinInt64, UnitPrice: -1},
	} {
		if got, err := addTotal(o); err == nil {
			t.Errorf("%d times %v: got %v", o.Quantity, o.UnitPrice, got.Total)
		}
	}
	if sum, err := add(math.MaxInt64, 1); err == nil {
		t.Errorf("got the sum %d", sum)
	}
}

func TestValidateDropsCancellationsAndFailsTheRest(t *testing.T) {
	for _, c := range []struct {
		order       Order
		keep, fails bool
	}{
		{Order{InvoiceNo: "1", Quantity: 1, UnitPrice: 1}, true, false},
		{Order{InvoiceNo: "C1", Quantity: -1, UnitPrice: 0}, false, false},
		{Order{InvoiceNo: "1", Quantity: 0, UnitPrice: 1}, false, true},
		{Order{InvoiceNo: "A1", Quantity: 1, UnitPrice: -1}, false, true},
	} {
		if keep, err := isSale(c.order); keep != c.keep || (err != nil) != c.fails {
			t.Errorf("%+v: got %v, %v", c.order, keep, err)
		}
	}
}
