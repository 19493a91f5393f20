package weir

import (
	"time"

	"github.com/weirstream/weir/internal/compose"
)

// Table is the latest Row of each key in a topic, for a [LookupFn] or a [LeftLookupFn]. Make one with kafkaio.Table.
//
// By default each slot has the rows of its own keys, in its state, and the elements are shuffled to
// those. So the topic needs no particular partitioning, and the table no room in memory.
type Table[Row any] compose.Table

// With gives options to the step that decodes the table's records. Call it before the table is used.
func (t Table[Row]) With(opts ...Option) Table[Row] {
	return Table[Row](compose.Table(t).With(guardOptions(opts)))
}

// WithoutOrigin returns the table as one whose step's failures lack the record as their origin. Use it with
// an [InputFn] if the records must not be shown. Call it before the table is used.
func (t Table[Row]) WithoutOrigin() Table[Row] { return Table[Row](compose.Table(t).WithoutOrigin()) }

// Broadcast returns the table as one of which every slot has a whole copy in its state. The
// elements are then looked up where they are, with no shuffle. It suits a small table, or a key that most elements have.
func (t Table[Row]) Broadcast() Table[Row] { return Table[Row](compose.Table(t).Broadcast()) }

// AsOfEventTime returns the table as one in which an element finds the row that its key had at the
// element's own event time: the last whose record's event time is not after that.
//
// A version is kept until the watermark is more than history past the next. An element that is further
// behind the watermark is a [Failure] of the type "weir.lateError". No element waits for a version that is yet to be written.
func (t Table[Row]) AsOfEventTime(history time.Duration) Table[Row] {
	return Table[Row](compose.Table(t).AsOf(history))
}

// LookupFn declares how an element is combined with its row, and returns the function that makes a step of a table:
//
//	var addCountry = weir.LookupFn(
//		func(o Order) string { return o.Customer },
//		func(o Order, c Customer) (Order, error) { o.Country = c.Country; return o, nil })
//
//	weir.Apply(orders, "Customer", addCountry(customers))
//
// key gives the bytes of the row's Kafka key. An element whose key has no row is dropped, or with [FailUnmatched]
// is a [Failure]. An output has its element's origin and event time, and is in the global window.
func LookupFn[In, Row, Out any](key func(In) string, combine func(In, Row) (Out, error)) func(Table[Row]) Step[In, Out] {
	return declareLookup("LookupFn", key, combine == nil, false, func(in In, row Row, _ bool) (Out, error) { return combine(in, row) })
}

// LeftLookupFn is [LookupFn] with a function that is called for every element. If there is no row, found is false and row is the zero value.
func LeftLookupFn[In, Row, Out any](key func(In) string, combine func(in In, row Row, found bool) (Out, error)) func(Table[Row]) Step[In, Out] {
	return declareLookup("LeftLookupFn", key, combine == nil, true, combine)
}

func declareLookup[In, Row, Out any](constructor string, key func(In) string, isNil, isLeft bool, combine func(In, Row, bool) (Out, error)) func(Table[Row]) Step[In, Out] {
	declaredKey, function := declareKey(constructor, key), declarePair(constructor, isNil, combine)
	return func(t Table[Row]) Step[In, Out] {
		return Step[In, Out]{compose.LookupStep(declaredKey, function, compose.Table(t), isLeft)}
	}
}
