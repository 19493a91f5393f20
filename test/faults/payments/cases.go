package payments

import (
	"fmt"
	"time"
)

// order is one that a case is about.
type order struct {
	id, customer string
	amount       int64
	at           time.Duration
	partition    int32
}

func (o order) value() string {
	return fmt.Sprintf(`{"id":%q,"customer":%q,"amount":%d,"time":%q}`, o.id, o.customer, o.amount, stamp(o.at))
}

func (o order) payment(at time.Duration) string {
	return fmt.Sprintf(`{"order":%q,"amount":%d,"time":%q}`, o.id, o.amount, stamp(at))
}

func (s *Shop) place(o order) { s.plan("orders", o.partition, o.at, o.value()) }

func (s *Shop) pay(o order, after time.Duration) {
	s.plan("payments", s.random.Int32N(PaymentPartitions), o.at+after, o.payment(o.at+after))
}

// settle places an order and pays it soon. The night may yet come between the two.
func (s *Shop) settle(o order) {
	s.place(o)
	s.pay(o, s.secondsBelow(oneOf(s, time.Minute, settleSpan)))
}

// planCase plans the records of one order, none of which is before at. Over half are simply paid.
func (s *Shop) planCase(at time.Duration) {
	s.lastOrder++
	o := order{fmt.Sprint("o", s.lastOrder), s.anyCustomer(), 1 + s.random.Int64N(10_000), at, s.random.Int32N(OrderPartitions)}
	other := o
	other.amount++
	switch s.random.IntN(30) {
	case 0: // never paid
		s.place(o)
	case 1: // a payment without an order
		s.pay(o, 0)
	case 2: // paid in advance
		early := s.secondsBelow(settleSpan)
		o.at += early
		s.place(o)
		s.pay(o, -early)
	case 3: // paid at the very edge of the span, or just beyond it
		edge := settleSpan + oneOf(s, 0, time.Second)
		o.at += edge
		s.place(o)
		s.pay(o, oneOf(s, edge, -edge))
	case 4: // another amount
		s.place(o)
		s.pay(other, s.secondsBelow(settleSpan))
	case 5: // paid twice
		s.settle(o)
		s.pay(oneOf(s, o, other), s.secondsBelow(settleSpan))
	case 6: // an unknown customer
		o.customer = oneOf(s, "", "nobody")
		s.settle(o)
	case 7: // a deleted customer
		o.customer = oneOf(s, s.deleted...)
		s.settle(o)
	case 8: // the same record again, in any partition
		s.settle(o)
		o.partition = s.random.Int32N(OrderPartitions)
		s.place(o)
	case 9: // the same id again soon, which shows that the first wins
		s.settle(o)
		other.at += s.secondsBelow(2 * time.Minute)
		s.place(other)
	case 10: // the same id again after a day, or just over a day
		s.settle(o)
		other.at += workday + oneOf(s, 0, time.Second)
		s.settle(other)
	case 11:
		s.plan("orders", o.partition, at, s.spoil(o.value(), at))
	case 12:
		s.plan("payments", s.random.Int32N(PaymentPartitions), at, s.spoil(o.payment(at), at))
	default:
		s.settle(o)
	}
}

// spoil returns what does not parse. The empty text is a null value.
func (s *Shop) spoil(value string, at time.Duration) string {
	return oneOf(s, "", value[:len(value)/2], "[1]", `{"amount":5,"time":"`+stamp(at)+`"}`, `{"id":"x","order":"x","amount":5}`, `{"id":"x","order":"x","amount":5,"time":"noon"}`)
}
