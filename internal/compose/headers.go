package compose

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

// checkHeaders refuses a kafkaio.CarryHeaders among the options that would carry nothing to outputs of the type out.
func (c Chain) checkHeaders(options []guard.Option, out reflect.Type) error {
	switch {
	case guard.Given(options).Headers == nil:
	case c.origin == "" || failure.Formatters[c.origin].ElementType() != dofn.RecordType:
		return errors.New("kafkaio.CarryHeaders takes them from the origin, and the chain's is no Kafka record here; call WithOrigin(dlq.KafkaOrigin) first")
	case out != dofn.RecordType:
		return fmt.Errorf("kafkaio.CarryHeaders is for a step whose output is a kafkaio.Record, and this one's is %v; give it to that step, or to the chain's With", out)
	}
	return nil
}
