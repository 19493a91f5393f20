//go:build kafka

package main

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/payments"
)

// retailInvoice has the time of its first line. A guest's has no customer, and a cancellation's amount is negative.
type retailInvoice struct {
	number, customer, country string
	cents                     int64
	at                        time.Time
}

func retailInvoices(t *testing.T) (invoices []*retailInvoice) {
	t.Helper()
	packed, err := os.Open("../../../shared/data/online-retail/orders.csv.gz")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the Online Retail data set is not in ../shared/data/online-retail, beside the checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	lines, err := csv.NewReader(unpacked).ReadAll()
	if err != nil {
		t.Fatal(err)
	}

	byNumber := map[string]*retailInvoice{}
	for _, line := range lines[1:] {
		quantity, quantityErr := strconv.ParseFloat(line[3], 64)
		at, timeErr := time.Parse(time.DateTime, line[4])
		price, priceErr := strconv.ParseFloat(line[5], 64)
		if err := errors.Join(quantityErr, timeErr, priceErr); err != nil {
			t.Fatal(err)
		}
		invoice := byNumber[line[0]]
		if invoice == nil {
			invoice = &retailInvoice{number: line[0], customer: line[6], country: line[7], at: at}
			byNumber[line[0]], invoices = invoice, append(invoices, invoice)
		}
		invoice.cents += int64(math.Round(quantity * price * 100))
	}
	return invoices
}

// retailRecords makes an order of each invoice, and a row of each that has a customer. The data set has no
// payments, so those are made up: most are in time and in full. Some orders are written twice.
func retailRecords(prefix string, invoices []*retailInvoice) (records []*kgo.Record) {
	type timed struct {
		at time.Time
		*kgo.Record
	}
	var streams []timed
	random := rand.New(rand.NewPCG(1, 1))
	for _, in := range invoices {
		if in.customer != "" {
			partition := int32(crc32.ChecksumIEEE([]byte(in.customer)) % payments.CustomerPartitions)
			records = append(records, &kgo.Record{Topic: prefix + "customers", Partition: partition, Key: []byte(in.customer), Value: fmt.Appendf(nil, `{"country":%q}`, in.country)})
		}
		order := fmt.Appendf(nil, `{"id":%q,"customer":%q,"amount":%d,"time":%q}`, in.number, in.customer, in.cents, in.at.Format(time.RFC3339))
		partition := random.Int32N(payments.OrderPartitions)
		for range 1 + random.IntN(20)/19 {
			streams = append(streams, timed{in.at, &kgo.Record{Topic: prefix + "orders", Partition: partition, Key: []byte(in.customer), Value: order}})
		}
		if random.IntN(10) > 0 {
			at, cents := in.at.Add(time.Duration(random.IntN(18*60)-60)*time.Second), in.cents-random.Int64N(50)/49
			payment := fmt.Appendf(nil, `{"order":%q,"amount":%d,"time":%q}`, in.number, cents, at.Format(time.RFC3339))
			streams = append(streams, timed{at, &kgo.Record{Topic: prefix + "payments", Partition: random.Int32N(payments.PaymentPartitions), Value: payment}})
		}
	}
	slices.SortStableFunc(streams, func(a, b timed) int { return a.at.Compare(b.at) })
	for _, r := range streams {
		records = append(records, r.Record)
	}
	return records
}
