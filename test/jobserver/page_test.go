package jobserver

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
)

func TestAJobServerHasTheSamePagesForEachJob(t *testing.T) {
	j := harness.NewJob(t, 4)
	page.CheckedNumbers(j)
	s := startServer(j, func(cfg *jobserver.Config) { cfg.HTTP = "0" })
	address := page.Address.FindStringSubmatch(j.Log.String())[1]
	finished := s.submit(j.P, nil).done()
	j.Check(finished)
	j.NewPipeline()
	_, limit := j.Sequence(5)
	limit.Store(1)
	running := s.submit(j.P, nil)
	defer running.cancel()

	var status monitor.Status
	_, body := page.Fetch(t, http.MethodGet, address, "/jobs/"+finished.id+"/status.json", "")
	if err := json.Unmarshal([]byte(body), &status); err != nil {
		t.Fatal(err)
	}
	page.RequireCheckedNumbers(t, status)
	harness.Eventually(t, "the metrics of the running job alone", func() bool {
		_, body := page.Fetch(t, http.MethodGet, address, "/metrics", "")
		return strings.Contains(body, `job_id="`+running.id) && !strings.Contains(body, finished.id)
	})
	if _, list := page.Fetch(t, http.MethodGet, address, "/jobs.json", ""); !strings.Contains(list, running.id) || !strings.Contains(list, `"DONE"`) {
		t.Errorf("the list is %s", list)
	}
	if code, _ := page.Fetch(t, http.MethodGet, address, "/jobs/nobody/", ""); code != http.StatusNotFound {
		t.Errorf("an unknown job's page gave %d", code)
	}
}
