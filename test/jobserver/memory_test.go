package jobserver

import (
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAServedJobHasTheMemoryBudgetOfItsOption(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.GroupByKey(j.S, beam.ParDo(j.S, &steps.Padding{Size: 7_000_000}, steps.Numbers(j.S, 1)))
	s := startServer(j)
	_, err := s.prepare(s.marshal(j.P), pipelineOptions{"memoryBudgetMib": 255})
	harness.RequireError(t, err, "memoryBudgetMib", "from 256")

	said := s.submit(j.P, pipelineOptions{"memory_budget_mib": 256}).await(jobpb.JobState_DONE)
	if !strings.Contains(said, "memoryBudgetMib") || !strings.Contains(said, "256MiB") {
		t.Errorf("an element that is too large for the budget should be warned of; the job said:\n%s", said)
	}
}
