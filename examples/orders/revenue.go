package main

import (
	"context"
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

const day = 24 * time.Hour

func init() {
	register.Function1x3(byCountry)
	register.Function2x2(add)
	register.Function3x1(toRevenue)
	register.Function3x2(revenueTable)
	register.Iter1[Revenue]()
}

// Revenue is the sum of one country's orders on one UTC day.
type Revenue struct {
	Day     string
	Country string
	Amount  Money
}

func dailyRevenue(s beam.Scope, orders beam.PCollection) beam.PCollection {
	s = s.Scope("Revenue")
	daily := beam.WindowInto(s, window.NewFixedWindows(day), beam.ParDo(s, byCountry, orders))
	return beam.ParDo(s, toRevenue, beam.CombinePerKey(s, add, daily))
}

// byCountry gives an order the start of its day as event time. With the time of
// day, the SDK would put a date before 1970 in the next day's window.
func byCountry(o Order) (beam.EventTime, string, int64) {
	return mtime.FromTime(o.InvoiceDate.Truncate(day)), o.Country, int64(o.Total)
}

func add(a, b int64) (int64, error) {
	if sum := a + b; (sum < a) == (b < 0) {
		return sum, nil
	}
	return 0, errors.New("the revenue is too large an amount")
}

func toRevenue(w beam.Window, country string, sum int64) Revenue {
	return Revenue{Day: w.MaxTimestamp().ToTime().UTC().Format(time.DateOnly), Country: country, Amount: Money(sum)}
}

// revenueTable gives the whole of revenue.csv as one element, because a
// collection has no order. It is small: one row a country and day.
func revenueTable(ctx context.Context, _ []byte, next func(*Revenue) bool) (string, error) {
	var rows [][]string
	var total int64
	for r := (Revenue{}); next(&r); {
		rows = append(rows, []string{r.Day, r.Country, r.Amount.String()})
		var err error
		if total, err = add(total, int64(r.Amount)); err != nil {
			return "", err
		}
	}
	slices.SortFunc(rows, slices.Compare)
	rowCount.Inc(ctx, int64(len(rows)))
	revenueSum.Inc(ctx, total)

	var table strings.Builder
	err := csv.NewWriter(&table).WriteAll(slices.Insert(rows, 0, []string{"day", "country", "revenue"}))
	return strings.TrimSuffix(table.String(), "\n"), err
}
