package snippets

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

// Resumable starts a chain whose dead letters can be resumed.
func Resumable(s beam.Scope, cluster kafkaio.Cluster) weir.Composer[kafkaio.Record] {
	in := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "orders")).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
	return in
}

var laterByCustomer = weir.RetryLaterFn(func(o Order) string { return o.Customer })

// Parking parks the orders of a customer whose charge has failed.
func Parking(orders weir.Composer[Order], charge weir.Step[Order, Order]) weir.Composer[Order] {
	charged := weir.Apply(orders, "Charge", charge, laterByCustomer(time.Minute, 10*time.Minute, 2*time.Hour))
	return charged
}
