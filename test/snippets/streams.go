package snippets

import (
	"time"

	"github.com/weirstream/weir"
)

// PortedJoin is a left join of Kafka Streams, on Weir.
func PortedJoin[Payment, Receipt any](orders weir.Composer[Order], payments weir.Composer[Payment], idOf func(Order) string, orderOf func(Payment) string, receipt func(Order, Payment) (Receipt, error)) (weir.Composer[Receipt], weir.Composer[Order]) {
	var settle = weir.JoinFn(idOf, orderOf, receipt) // at package level

	paid, unpaid := weir.LeftJoin(orders, payments, "Settle",
		settle.Within(15*time.Minute), weir.AllowedLateness(time.Minute))
	return paid, unpaid
}
