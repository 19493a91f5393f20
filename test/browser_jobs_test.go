//go:build browser && !race

package test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weirstream/weir/internal/portable/jobserver"
)

func TestAJobServersPageListsItsJobsAndLinksToEach(t *testing.T) {
	j := newJob(t, 2)
	numbers(j.s, 10)
	s := j.serve(func(cfg *jobserver.Config) { cfg.HTTP = "0" })
	p := openTab(t, "http://"+pageURL.FindStringSubmatch(j.log.String())[1]+"/")
	p.awaitText("#jobs", "No job has been submitted yet.")

	id := s.submit(j.p, nil).done().id
	p.awaitText("#jobs tbody tr", ".*done.*"+id)
	link := evaluate[string](p, `() => document.querySelector("#jobs a").href`)
	if want := p.url + "jobs/" + id + "/"; link != want {
		t.Fatalf("the job's link is %s, want %s", link, want)
	}
	p.do(chromedp.Navigate(link))
	p.awaitText("#heading .badge", "finished")
	p.awaitText(p.step("emitNumbers")+" .watermark", "final")
}
