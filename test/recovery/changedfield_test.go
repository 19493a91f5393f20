package recovery

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// An invoice as two builds of a program have it.
type (
	oldInvoice struct {
		ID    string
		Lines []oldInvoiceLine
	}
	oldInvoiceLine struct{ Item, Amount string }

	invoice struct {
		ID    string
		Lines []invoiceLine
	}
	invoiceLine struct {
		Item   string
		Amount int64
	}
)

func init() { steps.Declare(oldInvoice{}, invoice{}) }

func TestAChangedFieldIsRefusedByItsNameItsTypeAndItsSteps(t *testing.T) {
	j := harness.NewJob(t, 1)
	build := func(element beam.T) {
		j.NewPipeline()
		spread := beam.Reshuffle(j.S.Scope("Spread"), beam.Create(j.S, element))
		beam.GroupByKey(j.S.Scope("Group"), beam.AddFixedKey(j.S, spread))
	}
	build(oldInvoice{})
	j.Run()

	build(invoice{})
	j.Fails(`state: field "Amount" of recovery.invoiceLine was string and is now int64, which changes the coder of "Group/CoGBK", "Spread/Reshuffle"; undo`)
}
