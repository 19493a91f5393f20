// The SDK's harness would double the time of the race build.
//go:build !race

package test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/internal/status/monitor"
)

func TestAJobServerHasTheSamePagesForEachJob(t *testing.T) {
	j := newJob(t, 4)
	checkedNumbers(j)
	s := j.serve(func(cfg *jobserver.Config) { cfg.HTTP = "0" })
	address := pageURL.FindStringSubmatch(j.log.String())[1]
	finished := s.submit(j.p, nil).done()
	j.check(finished)
	j.newPipeline()
	_, flow := j.drip(5)
	flow.Store(1)
	running := s.submit(j.p, nil)
	defer running.cancel()

	var status monitor.Status
	_, body := fetch(t, http.MethodGet, address, "/jobs/"+finished.id+"/status.json", "")
	if err := json.Unmarshal([]byte(body), &status); err != nil {
		t.Fatal(err)
	}
	requireCheckedNumbers(t, status)
	eventually(t, "the metrics of the running job alone", func() bool {
		_, body := fetch(t, http.MethodGet, address, "/metrics", "")
		return strings.Contains(body, `job_id="`+running.id) && !strings.Contains(body, finished.id)
	})
	if _, list := fetch(t, http.MethodGet, address, "/jobs.json", ""); !strings.Contains(list, running.id) || !strings.Contains(list, `"DONE"`) {
		t.Errorf("the list is %s", list)
	}
	if code, _ := fetch(t, http.MethodGet, address, "/jobs/nobody/", ""); code != http.StatusNotFound {
		t.Errorf("an unknown job's page gave %d", code)
	}
}
