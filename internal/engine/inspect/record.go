package inspect

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/model/window"
)

// recordShower returns the schema.Shower.Named that knows a kafkaio.Record, as an element and as a field.
func recordShower(show schema.Shower) func(description string, value []byte) ([]byte, bool) {
	nullable := func(dst, b []byte) []byte {
		if b == nil {
			return append(dst, "null"...)
		}
		return show.AppendBytes(dst, b)
	}
	return func(description string, value []byte) ([]byte, bool) {
		var r spec.Record
		isRecord := strings.HasPrefix(description, "kafkaio.Record<") || strings.HasPrefix(description, "weir:kafkaio:record:v1(")
		if !isRecord || r.Parse(value) != nil {
			return nil, false
		}
		dst := show.AppendBytes([]byte(`{"Topic": `), []byte(r.Topic))
		dst = fmt.Appendf(dst, `, "Partition": %d, "Offset": %d, "Timestamp": `, r.Partition, r.Offset)
		if r.Timestamp == spec.NoTimestamp {
			dst = append(dst, "null"...)
		} else {
			dst = fmt.Appendf(dst, "%q", window.Time(r.Timestamp))
		}
		dst = nullable(append(nullable(append(dst, `, "Key": `...), r.Key), `, "Value": `...), r.Value)
		separator := `, "Headers": [`
		for _, h := range r.Headers[:min(len(r.Headers), show.Items)] {
			dst = show.AppendBytes(append(append(dst, separator...), `{"Key": `...), []byte(h.Key))
			dst, separator = append(nullable(append(dst, `, "Value": `...), h.Value), '}'), ", "
		}
		if more := len(r.Headers) - show.Items; more > 0 {
			dst = fmt.Appendf(dst, `, "… %d more"`, more)
		}
		if len(r.Headers) > 0 {
			dst = append(dst, ']')
		}
		return append(dst, '}'), true
	}
}
