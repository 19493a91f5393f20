//go:build browser

package operations

import (
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/test/internal/harness"
)

func TestThePageMakesAPausedStepPlainToSee(t *testing.T) {
	j := harness.NewJob(t, 1)
	mend := chargeDuringAnOutage(j, refused, pauseSoon, weir.Retry(2, 0, 0))
	p := openStatusPage(j)
	defer j.Stream()()

	step := p.Step("Charge")
	p.AwaitText(step+" .tag.bad", "paused")
	p.AwaitText("#heading .badge.bad", "paused for an outage")
	p.AwaitText("#notices .bad", "Charge is paused for an outage in 1 slot.*")
	p.AwaitText("#pace.bad .verdict", "Paused for an outage")
	p.AwaitText("#failing.bad li", `Charge: paused for an outage in 1 slot, \d elements set aside, \d+ retries, 1 pause.*connection <b>refused`)
	p.AwaitText("#slots .badge.bad", "outage")
	p.Click(step)
	p.AwaitText("#detail dl", `.*Pausedfor an outage, in 1 slotSet aside\dRetries\d+Last error.*Pauses1.*`)
	p.Screenshot("paused")

	mend()
	p.AwaitText("#heading .badge", "running")
	p.AwaitText("#failing li", `Charge: \d+ retries, 1 pause.*`)
}
