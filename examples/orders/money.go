package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Money is an exact amount, in thousandths of the currency's unit.
type Money int64

func parseMoney(text string) (Money, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	hasDigit := strings.Trim(text, "+-.") != ""
	if hasDigit && len(fraction) <= 3 && !strings.ContainsAny(fraction, "+-") {
		if n, err := strconv.ParseInt(whole+fraction+"000"[len(fraction):], 10, 64); err == nil {
			return Money(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a number like 2.55, of up to 15 digits and 3 decimals", text)
}

func (m Money) times(n int64) (Money, error) {
	product := m * Money(n)
	if n != 0 && product/Money(n) != m || n == -1 && m == math.MinInt64 {
		return 0, fmt.Errorf("%d times %v is too large an amount", n, m)
	}
	return product, nil
}

func (m Money) String() string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(int64(m), 10), "-")
	digits = "000"[min(3, len(digits)-1):] + digits
	text := digits[:len(digits)-3] + "." + digits[len(digits)-3:]
	if negative {
		return "-" + text
	}
	return text
}

// MarshalJSON writes the amount as a number with three decimals.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }
