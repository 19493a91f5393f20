package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// shop is the pipeline under the driver, with one customer in France.
type shop struct {
	*weirtest.Driver
	t *testing.T
}

func openShop(t *testing.T) shop {
	s := shop{weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) { build(s, cluster, "") }), t}
	s.Put("customers", "c1", `{"country":"France"}`)
	return s
}

var opening = time.Date(2010, 12, 1, 8, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return opening.Add(time.Duration(n) * time.Minute) }

func (s shop) order(id, customer string, amount, at int) string {
	value := fmt.Sprintf(`{"id":%q,"customer":%q,"amount":%d,"time":%q}`, id, customer, amount, minute(at).Format(time.RFC3339))
	s.Put("orders", "", value)
	return value
}

func (s shop) pay(id string, amount, at int) string {
	value := fmt.Sprintf(`{"order":%q,"amount":%d,"time":%q}`, id, amount, minute(at).Format(time.RFC3339))
	s.Put("payments", "", value)
	return value
}

// want takes all that is new, in any order: records as "topic key value", and dead letters as "step source".
func (s shop) want(want ...string) {
	s.t.Helper()
	var got []string
	for _, topic := range []string{"paid", "unpaid", "revenue"} {
		for _, r := range s.Read(topic) {
			got = append(got, fmt.Sprintf("%s %s %s", topic, r.Key, r.Value))
		}
	}
	for _, f := range s.DeadLetters("dlq") {
		source, err := dlq.KafkaRecord(f)
		if err != nil {
			s.t.Error(err)
		}
		got = append(got, fmt.Sprintf("%s %s", f.PipelineStep, source.Value))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAPaidOrderCountsInTheMinuteOfTheLaterRecord(t *testing.T) {
	s := openShop(t)
	s.order("o1", "c1", 1530, 0)
	s.pay("o2", 70, 0)
	s.pay("o1", 1530, 15)
	s.Restart()
	s.order("o2", "c1", 70, 15)
	s.want(`paid o1 {"id":"o1","country":"France","amount":1530}`, `paid o2 {"id":"o2","country":"France","amount":70}`)
	s.AdvanceWatermark(minute(16))
	s.want(`revenue France {"minute":"2010-12-01T08:15:00Z","country":"France","amount":1600}`)
	s.EndInput()
	s.want()
}

func TestAnOrderIsUnpaidWhenItsFifteenMinutesAreOver(t *testing.T) {
	s := openShop(t)
	s.order("o1", "c1", 1530, 0)
	s.AdvanceWatermark(minute(15))
	s.want()
	tooLate := s.pay("o1", 1530, 16)
	s.AdvanceWatermark(minute(16))
	s.want(`unpaid o1 {"id":"o1","country":"France","amount":1530}`)
	s.AdvanceWatermark(minute(32))
	s.want("Settle " + tooLate)
}

func TestAmountsThatDifferAreOneFailureOfTheOrder(t *testing.T) {
	s := openShop(t)
	order := s.order("o1", "c1", 1530, 0)
	s.pay("o1", 153, 1)
	s.EndInput()
	s.want("Settle " + order)
}

func TestAnOrderIsDroppedIfItsIdWasSeenWithinADay(t *testing.T) {
	s := openShop(t)
	const day = 24 * 60
	s.order("o1", "c1", 1, 0)
	s.order("o1", "c1", 2, day)
	s.order("o1", "c1", 3, 2*day+1)
	s.EndInput()
	s.want(`unpaid o1 {"id":"o1","country":"France","amount":1}`, `unpaid o1 {"id":"o1","country":"France","amount":3}`)
}

func TestCustomersAreLoadedFirstAndChangeLater(t *testing.T) {
	s := openShop(t)
	s.order("o1", "c2", 1, 0)
	s.Put("customers", "c2", `{"country":"Norway"}`)
	s.Put("customers", "c3", `{}`)
	s.Start()
	s.PutRecords("customers", kafkaio.Record{Key: []byte("c1")})
	s.Put("customers", "c2", `{"country":"Spain"}`)
	gone := s.order("o2", "c1", 2, 0)
	s.order("o3", "c2", 3, 0)
	s.EndInput()
	s.want("Table(customers) {}", "Customer "+gone, `unpaid o1 {"id":"o1","country":"Norway","amount":1}`, `unpaid o3 {"id":"o3","country":"Spain","amount":3}`)
}

func TestARecordThatIsNotSuchJSONIsAFailure(t *testing.T) {
	s := openShop(t)
	var want []string
	for _, value := range []string{
		"", "null", "[]", `{"id":"o1","order":"o1","amount":1}`, `{"amount":1,"time":"2010-12-01T08:00:00Z"}`, `{"id":"o1","order":"o1","amount":1,"time":"today"}`,
		`{"id":"o1","order":"o1","time":"2010-12-01T08:00:00Z"}`, `{"id":"o1","order":"o1","amount":15.3,"time":"2010-12-01T08:00:00Z"}`,
	} {
		s.Put("orders", "", value)
		s.Put("payments", "", value)
		want = append(want, "ParseOrder "+value, "ParsePayment "+value)
	}
	s.EndInput()
	s.want(want...)
}

func TestARecordThatComesTooLateIsAFailureOfThatStep(t *testing.T) {
	s := openShop(t)
	s.AdvanceWatermark(minute(2000))
	s.want("Settle "+s.order("o1", "c1", 1, 1999), "Dedupe "+s.order("o2", "c1", 1, 0), "Settle "+s.pay("o1", 1, 1999))
}

func TestAnOrderWhoseCustomerComesInTimeIsResumedAndPaid(t *testing.T) {
	s := openShop(t)
	order := s.order("o1", "c2", 1530, 0)
	s.pay("o1", 1530, 1)
	s.want("Customer " + order)
	s.Put("customers", "c2", `{"country":"Norway"}`)
	s.Resume("dlq")
	s.EndInput()
	s.want(`paid o1 {"id":"o1","country":"Norway","amount":1530}`, `revenue Norway {"minute":"2010-12-01T08:01:00Z","country":"Norway","amount":1530}`)
}

func TestOrdersWhoseCustomerComesLateAreSettledWithTheirPaymentsLetters(t *testing.T) {
	s := openShop(t)
	paid, unpaid, payment, stray := s.order("o1", "c2", 1530, 0), s.order("o2", "c2", 70, 0), s.pay("o1", 1530, 1), s.pay("o3", 1, 1)
	s.AdvanceWatermark(minute(60))
	s.want("Customer "+paid, "Customer "+unpaid, "Settle "+payment, "Settle "+stray)

	s.Put("customers", "c2", `{"country":"Norway"}`)
	s.Resume("dlq", "Customer")
	s.want("Settle "+paid, "Settle "+unpaid)
	s.Restart()
	s.Resume("dlq", "Settle")
	s.want(`paid o1 {"id":"o1","country":"Norway","amount":1530}`, `unpaid o2 {"id":"o2","country":"Norway","amount":70}`, "Settle "+stray, "Revenue "+paid)
	s.EndInput()
	s.want()
}
