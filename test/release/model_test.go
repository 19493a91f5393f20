//go:build release

package release

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// This file works out what the program must write, with no code of Weir, Beam or the program.

const (
	users           = 8
	partitions      = 3
	lastSecond      = 149
	sessionGap      = 8
	statementSecond = 200
)

// payment is an input record. One that is garbled has no number for an amount.
type payment struct {
	user, second, amount int
	garbled              bool
	record               *kgo.Record
}

// paymentsAt gives each user half a minute of payments, then a pause that ends the
// session, and an amount of 0 at the very end.
func paymentsAt(second int) []payment {
	var payments []payment
	for user := range users {
		p := payment{user: user, second: second}
		if second < lastSecond {
			if (second+user)%3 != 0 || (second/10+user)%4 == 3 {
				continue
			}
			p.amount, p.garbled = 1+(7*second+5*user)%23, (second+2*user)%19 == 0
		}
		amount := strconv.Itoa(p.amount)
		if p.garbled {
			amount = "many"
		}
		p.record = &kgo.Record{
			Partition: int32(user % partitions), Key: []byte(p.name()), Value: fmt.Appendf(nil, "%d,%s", second, amount),
			Headers: []kgo.RecordHeader{{Key: "till", Value: []byte(strconv.Itoa(second % 5))}},
		}
		payments = append(payments, p)
	}
	return payments
}

func (p payment) name() string   { return fmt.Sprint("u", p.user) }
func (p payment) minuteEnd() int { return p.second/60*60 + 60 }
func (p payment) entry() string  { return fmt.Sprintf("%d,%d", p.second, p.amount) }

func (p payment) source() string {
	r := p.record
	return fmt.Sprintf("%d@%d/%s/%s/till=%s", r.Partition, r.Offset, r.Key, r.Value, r.Headers[0].Value)
}

func (p payment) failedStep() string {
	if p.garbled {
		return "Parse"
	}
	return "Price"
}

func (p payment) failure() string {
	return fmt.Sprintf("%s(%s from %s)", p.failedStep(), p.record.Value, p.source())
}

// model is the input so far. The watermark is half a second after the second now.
type model struct {
	payments []payment
	now      int
}

func (m *model) valid() []payment {
	return filter(m.payments, func(p payment) bool { return !p.garbled })
}

// larger counts the larger amounts in a payment's minute.
func (m *model) larger(p payment) int {
	return len(filter(m.valid(), func(q payment) bool { return q.minuteEnd() == p.minuteEnd() && q.amount > p.amount }))
}

// failed lists the payments that have a dead letter by now.
func (m *model) failed() []payment {
	return filter(m.payments, func(p payment) bool { return p.garbled || p.minuteEnd() <= m.now && m.larger(p) == 0 })
}

// metrics lists each metric's namespace and name, its step and its value. The step
// has the full name that the release gave it, which is part of the metric's stored key.
func (m *model) metrics() []string {
	var out lines
	out.add("program:amounts in Parse/weir.hostFn: %d", sum(m.valid()))
	out.add("program:payments in Parse/weir.hostFn: %d", len(m.valid()))
	for step, payments := range groupBy(m.failed(), payment.failedStep) {
		out.add("weir.failures:%s in %s/weir.hostFn: %d", step, step, len(payments))
	}
	slices.Sort(out)
	return out
}

// lines lists the output that is due by now.
func (m *model) lines() []string {
	var out lines
	for _, p := range m.valid() {
		m.addPayment(&out, p)
	}
	for user, payments := range groupBy(m.valid(), payment.name) {
		m.addWindows(&out, user, payments)
		if m.now >= statementSecond {
			addStatement(&out, user, payments)
		}
	}
	for step, payments := range groupBy(m.failed(), payment.failedStep) {
		m.addFailures(&out, step, payments)
	}
	return out
}

type lines []string

func (l *lines) add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

func (m *model) addPayment(out *lines, p payment) {
	if p.minuteEnd() <= m.now {
		out.add("rank %s %d: %d", p.name(), p.second, m.larger(p))
		if m.larger(p) > 0 {
			out.add("price %s %d: %d", p.name(), p.second, p.amount*(p.user+2))
		}
	}
	if due := p.second + 45; p.second < 60 && due <= m.now {
		out.add("reminder %s %d: %d", p.name(), p.second, due)
	}
	if p.amount == 0 {
		out.add("alarm %s: check", p.name())
	}
}

func (m *model) addWindows(out *lines, user string, payments []payment) {
	for end, minute := range groupBy(payments, payment.minuteEnd) {
		if end <= m.now {
			out.add("sum %s until %d: %d", user, end, sum(minute))
			out.add("records %s until %d: %v", user, end, sorted(minute, payment.source))
		}
	}
	start := 0
	for i, p := range payments {
		end := p.second + sessionGap
		if i+1 < len(payments) && payments[i+1].second < end {
			continue
		}
		if end <= m.now {
			out.add("session %s until %d: %v", user, end, sorted(payments[start:i+1], payment.entry))
		}
		start = i + 1
	}
}

func addStatement(out *lines, user string, payments []payment) {
	perMinute, amounts := map[int]int{}, map[int]bool{}
	for _, p := range payments {
		perMinute[p.second/60]++
		amounts[p.amount] = true
	}
	out.add("value %s: %s", user, payments[0].source())
	out.add("bag %s: %v", user, sorted(payments, payment.entry))
	out.add("map %s: %v", user, perMinute)
	out.add("set %s: %v", user, slices.Sorted(maps.Keys(amounts)))
	out.add("combining %s: %d", user, sum(payments))
}

func (m *model) addFailures(out *lines, step string, payments []payment) {
	for _, p := range payments {
		out.add("letter %s", p.failure())
	}
	for end, minute := range groupBy(payments, payment.minuteEnd) {
		if end <= m.now {
			out.add("failures %s until %d: %v", step, end, sorted(minute, payment.failure))
		}
	}
	if m.now >= statementSecond {
		out.add("held %s: %v", step, sorted(payments, payment.failure))
	}
}

func filter(payments []payment, keep func(payment) bool) []payment {
	return slices.DeleteFunc(slices.Clone(payments), func(p payment) bool { return !keep(p) })
}

func groupBy[K comparable](payments []payment, key func(payment) K) map[K][]payment {
	groups := map[K][]payment{}
	for _, p := range payments {
		groups[key(p)] = append(groups[key(p)], p)
	}
	return groups
}

func sum(payments []payment) (total int) {
	for _, p := range payments {
		total += p.amount
	}
	return total
}

func sorted[T any](values []T, text func(T) string) []string {
	var texts []string
	for _, value := range values {
		texts = append(texts, text(value))
	}
	slices.Sort(texts)
	return texts
}
