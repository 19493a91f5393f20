//go:build browser

package jobserver

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAJobServersPageListsItsJobsAndLinksToEach(t *testing.T) {
	j := harness.NewJob(t, 2)
	steps.Numbers(j.S, 10)
	s := startServer(j, func(cfg *jobserver.Config) { cfg.HTTP = "0" })
	p := page.OpenTab(t, "http://"+page.Address.FindStringSubmatch(j.Log.String())[1]+"/")
	p.AwaitText("#jobs", "No job has been submitted yet.")

	id := s.submit(j.P, nil).done().id
	p.AwaitText("#jobs tbody tr", ".*done.*"+id)
	link := page.Evaluate[string](p, `() => document.querySelector("#jobs a").href`)
	if want := p.URL + "jobs/" + id + "/"; link != want {
		t.Fatalf("the job's link is %s, want %s", link, want)
	}
	p.Do(chromedp.Navigate(link))
	p.AwaitText("#heading .badge", "finished")
	p.AwaitText(p.Step("emitNumbers")+" .watermark", "final")
}
