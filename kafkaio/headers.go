package kafkaio

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/guard"
)

func init() { guard.AddHeaders = addHeaders }

// CarryHeaders copies headers from a chain's origin, which must be a [Record], to each output that is a Record.
// Give it to [weir.Composer.With], or to the step that makes the records:
//
//	weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin).With(kafkaio.CarryHeaders("traceparent", "tracestate"))
//
// A name that ends in * stands for all that begin with the rest. With no names it carries all headers but those
// that begin with two underscores, which describe the origin itself: its schema, its failure or its replays.
// An output that has a header of some name keeps its own.
func CarryHeaders(names ...string) weir.Option {
	var err error
	if slices.Contains(names, "") {
		err = errors.New("kafkaio.CarryHeaders is given an empty name; to carry all headers, give it none")
	}
	return compose.Erased.Option(guard.CarryHeaders(slices.Clone(names), err)).(weir.Option)
}

func addHeaders(output beam.U, origin beam.X, names []string) beam.U {
	to, isRecord := output.(Record)
	from, _ := origin.(Record)
	if !isRecord {
		return output
	}
	own := to.Headers
	to.Headers = slices.Clip(own) // Other outputs may share the array.
	for _, h := range from.Headers {
		if isCarried(h.Key, names) && !slices.ContainsFunc(own, func(o Header) bool { return o.Key == h.Key }) {
			to.Headers = append(to.Headers, h)
		}
	}
	if len(to.Headers) == len(own) {
		return output
	}
	return to
}

// reservedPrefix begins the headers of Weir, Kafka Streams, Kafka Connect and Schema Registry.
const reservedPrefix = "__"

func isCarried(key string, names []string) bool {
	if len(names) == 0 {
		return !strings.HasPrefix(key, reservedPrefix)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		prefix, isPrefix := strings.CutSuffix(name, "*")
		return key == name || isPrefix && strings.HasPrefix(key, prefix) && (prefix != "" || !strings.HasPrefix(key, reservedPrefix))
	})
}
