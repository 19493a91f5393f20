package payments

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
)

// partitionOf puts values in partition 0 of a topic.
func partitionOf(topic string, values ...string) (records []*kgo.Record) {
	for offset, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Offset: int64(offset), Value: []byte(value)})
	}
	return records
}

func TestTheExpectedResultsOfASmallInput(t *testing.T) {
	var (
		paid      = order{id: "paid", customer: "ann", amount: 5}
		repeated  = order{id: "paid", customer: "ann", amount: 6, at: workday}
		justPaid  = order{id: "edge", customer: "ann", amount: 7, at: settleSpan}
		unpaid    = order{id: "unpaid", customer: "ann", amount: 1}
		underpaid = order{id: "short", customer: "ann", amount: 9}
		deleted   = order{id: "gone", customer: "bob", amount: 2}
		tooLate   = unpaid.payment(settleSpan + time.Second)
	)
	row := func(offset int64, key string, value []byte) *kgo.Record {
		return &kgo.Record{Topic: "customers", Offset: offset, Key: []byte(key), Value: value}
	}
	got, err := Expect("", Input{
		Customers: []*kgo.Record{
			row(0, "ann", []byte(`{"country":"Peru"}`)), row(1, "ann", []byte(`{"country":"Chad"}`)), row(2, "ann", []byte(`{}`)),
			row(3, "bob", []byte(`{"country":"Peru"}`)), row(4, "bob", nil),
		},
		Orders:   partitionOf("orders", paid.value(), unpaid.value(), underpaid.value(), deleted.value(), "junk", justPaid.value(), repeated.value()),
		Payments: partitionOf("payments", justPaid.payment(0), order{id: "short", amount: 8}.payment(0), paid.payment(settleSpan), tooLate),
	})

	once := func(value string) check.Want { return check.Want{Value: value, Times: 1} }
	want := map[string]map[string]check.Want{
		"paid": {
			`paid {"id":"paid","country":"Chad","amount":5}`: once(""),
			`edge {"id":"edge","country":"Chad","amount":7}`: once(""),
		},
		"unpaid":  {`unpaid {"id":"unpaid","country":"Chad","amount":1}`: once("")},
		"revenue": {"2010-12-01T08:15:00Z Chad": once(`{"minute":"2010-12-01T08:15:00Z","country":"Chad","amount":12}`)},
		"dlq": {
			"customers/0@2": once("Table(customers): ann={}"),
			"orders/0@2":    once("Settle: =" + underpaid.value()),
			"orders/0@3":    once("Customer: =" + deleted.value() + " (weir.unmatchedError)"),
			"orders/0@4":    once("ParseOrder: =junk"),
			"payments/0@3":  once("Settle: =" + tooLate + " (weir.unmatchedError)"),
		},
	}
	if err != nil || !reflect.DeepEqual(got.Want, want) {
		t.Errorf("got  %v (%v)\nwant %v", got.Want, err, want)
	}
}

func TestAnInputWhoseResultsDependOnTimingIsRefused(t *testing.T) {
	for _, amount := range []int64{1, 2} { // The twin differs, or is the same and fails for want of a customer.
		orders := partitionOf("orders", order{id: "o", amount: 1}.value(), order{id: "o", amount: amount}.value())
		orders[1].Partition = 1
		if _, err := Expect("", Input{Orders: orders}); !strings.Contains(fmt.Sprint(err), "timing decides") {
			t.Errorf("with the amounts 1 and %d the error is %v", amount, err)
		}
	}
}
