//go:build browser

package operations

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

var (
	textAsOrigin = weir.OriginFn(func(text string) string { return text })
	decorate     = weir.MapFn(func(text string) (string, error) { return "[" + text + "]", nil })
	rejectBad    = weir.MapFn(func(text string) (string, error) {
		switch {
		case strings.Contains(text, "bad"):
			return "", errors.New("refused " + text)
		case strings.Contains(text, "panic"):
			panic("no way")
		}
		return text, nil
	})
)

func readTexts(j *harness.Job, in harness.Topic, opts ...kafkaio.ReadOption) weir.Composer[string] {
	return weir.Of[string](j.S, beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name, opts...)))
}

// checkedTexts gives the job the steps Decorate and then check, which fails on "bad" and on "panic". It returns their topic.
func checkedTexts(j *harness.Job, check string) harness.Topic {
	in := j.CreateTopic("in", 2)
	decorated := weir.Apply(readTexts(j, in).WithOrigin(textAsOrigin), "Decorate", decorate)
	weir.Apply(decorated, check, rejectBad).Result()
	return in
}

// ruledTexts gives the job a chain of so many more steps.
func ruledTexts(j *harness.Job, count int) {
	texts := readTexts(j, j.CreateTopic("ruled", 1))
	for n := range count {
		texts = weir.Apply(texts, fmt.Sprintf("Rule%02d", n), decorate)
	}
	texts.Result()
}

func TestThePageShowsNamedStepsAndLiveCounts(t *testing.T) {
	for name, prefix := range map[string]string{"at the root": "", "under a prefix": "/ops/weir"} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			in := checkedTexts(j, "Check")
			p := page.OpenTab(t, serveMonitor(j, prefix).URL+prefix+"/")
			p.AwaitText("#heading .badge", "starting")
			p.AwaitText("#graph", "The steps appear when the run has begun.")

			defer j.Stream()()
			p.AwaitText("h1", j.Opts.ApplicationID)
			first, check := p.Step("Decorate"), p.Step("Check")
			in.WriteText(0, "a", "b", "c")
			p.AwaitText(check+" .records", "3")
			p.AwaitText("#failing .verdict", "No failures")

			in.WriteText(1, "d", "bad")
			p.AwaitText(first+" .records", "5")
			p.AwaitText(first+" .failed", "0 failed")
			p.AwaitText(check+" .failed", "1 failed")
			p.AwaitText(check+" .watermark", `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*`)
			p.AwaitText("#failing li", `Check: 1 failure.*refused \[bad\]`)
			p.Click("#failing [data-failures]")
			p.Await("the jump to the failures", inView, "#failures .message")

			p.AwaitText("#pace .verdict", "Keeping up")
			p.AwaitText(`[data-series="rate"] .muted`, `peak [0-9.]*[1-9].*/s`)
			p.AwaitText(`[data-series="lag"] strong`, "0")
			p.AwaitText(`[data-series="commit_ms"] strong`, `[0-9.]+ m?s`)
			p.AwaitText("#slots tbody", `0.+ \(here\)running.*1.+ \(here\)running.*`)
			if got := p.Texts("#sources .topic"); !slices.Equal(got, []string{in.Name, in.Name}) {
				t.Errorf("the partitions are of %q, want two of %s", got, in.Name)
			}
		})
	}
}

func TestThePageNamesTheSilentInputAndSlotOfAFlatten(t *testing.T) {
	j := harness.NewJob(t, 4)
	busy, silent := j.CreateTopic("busy", 1), j.CreateTopic("silent", 3)
	read := func(u harness.Topic) beam.PCollection {
		return kafkaio.Read(j.S, j.Cluster(), u.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.IdleTimeout(time.Hour))
	}
	both := beam.Flatten(j.S.Scope("Both"), read(busy), read(silent))
	beam.CombinePerKey(j.S.Scope("Count"), steps.Add, steps.Fixed(j.S, 10*time.Second, beam.ParDo(j.S, steps.CountOne, both)))
	// Only the last partition has nothing, so the slot to name is not simply the first.
	busy.WriteText(0, "100")
	silent.WriteText(0, "200")
	silent.WriteText(1, "200")
	p := openStatusPage(j)
	defer j.Stream()()

	flatten, source := p.Step("Both"), p.Step(silent.Name)
	p.AwaitText("#sources tbody tr:last-child", silent.Name+"2.*")
	slot := p.Texts("#sources tbody tr:last-child td")[2]
	p.AwaitText(flatten+" .holder", "held by .*"+silent.Name+".*")
	p.AwaitText(flatten+" .slot", "in slot "+slot)
	p.AwaitText(flatten+" .reason", ".*partition 2 of topic "+silent.Name+".*")
	p.AwaitText(flatten+" .watermark", "none yet")
	requireHoldingEdge(p, source, flatten)

	p.AwaitText("#windows .verdict", "2 steps stuck.*")
	p.AwaitText("#windows li", "Both.*, Count.* wait for .*"+silent.Name+".* in slot "+slot+": .*partition 2.*")
	p.Click("#windows .link")
	p.AwaitText(flatten+`[aria-pressed="true"]:focus .tag`, "stuck")
	p.AwaitText("#detail dl", ".*Held by.*"+silent.Name+".* in slot "+slot+"Cause.*")
	p.Screenshot("-stuck")

	silent.WriteText(2, "200")
	p.AwaitText(flatten+" .holder", "held by .*"+busy.Name+".*")
	p.AwaitText(flatten+" .watermark", "1970-01-01 00:01:(39|40)")
	requireHoldingEdge(p, p.Step(busy.Name), flatten)
}

func requireHoldingEdge(p *page.Tab, from, to string) {
	p.T.Helper()
	p.Await("one marked edge, from "+from+" to "+to, `(from, to) => {
		const index = selector => document.querySelector(selector).dataset.step;
		const edges = document.querySelectorAll('.edge.holding[data-to="' + index(to) + '"]');
		return edges.length === 1 && edges[0].dataset.from === index(from);
	}`, from, to)
}

func TestThePageShowsHostileRecordsAndNamesAsText(t *testing.T) {
	const (
		name   = `<img src=x onerror="window.ran=1">`
		markup = `bad <script>window.ran=1</script>` + name
		record = markup + "\x00\x1b[31m\r\n\u202egnp.exe\u200b"
		shown  = markup + `\x00\x1b[31m\r\n\u202egnp.exe\u200b`
	)
	j := harness.NewJob(t, 1)
	checkedTexts(j, name+"\u202e").WriteText(0, record)
	p := openStatusPage(j)
	defer j.Stream()()

	p.Click(p.Step(name + `\u202e`))
	p.AwaitText("#detail h2", regexp.QuoteMeta(name+`\u202e`))
	for cell, want := range map[string]string{".origin": shown, ".input": "[" + shown + "]", ".message": "refused [" + shown + "]"} {
		p.AwaitText("#failures "+cell, regexp.QuoteMeta(want))
	}
	p.RequireNone(`() => {
		const all = selector => [...document.querySelectorAll(selector)];
		const [origin, input, error] = all("#failures td:not(.time)").map(e => e.getBoundingClientRect());
		const texts = [document.title, document.body.innerText.replace(/[\n\t]/g, ""), ...all("[title]").map(e => e.title)];
		return [
			window.ran && "a script ran",
			...all("main img, body script, [onerror]").map(e => "an element came from the data: " + e.outerHTML),
			...texts.filter(text => /[\p{Cc}\p{Cf}]/u.test(text)).map(text => "a hidden character is in " + JSON.stringify(text)),
			!(origin.top === error.top && origin.right <= input.left && input.right <= error.left) && "the cells are not side by side",
		].filter(Boolean);
	}`)
}

func TestThePageLeavesAloneWhatIsBeingRead(t *testing.T) {
	j := harness.NewJob(t, 1)
	in := checkedTexts(j, "Check")
	in.WriteText(0, "first panic")
	p := openStatusPage(j)
	defer j.Stream()()

	check, failures := p.Step("Check"), 1
	// Enough failures to push all earlier ones out of the server's list.
	failMore := func(text string) {
		t.Helper()
		in.WriteText(0, slices.Repeat([]string{text}, 50)...)
		failures += 50
		p.AwaitText(check+" .failed", strconv.Itoa(failures)+" failed")
	}

	p.AwaitText("#failures .origin", "first panic")
	p.Click("#failures td summary")
	p.Click(check)
	failMore("second bad")
	p.AwaitText("#failures .origin", "first panic")
	p.AwaitText("#failures td details[open] pre", ".*browser_test.go.*")
	p.AwaitText("#failures .outdated", "Newer ones wait.*")
	p.AwaitText(check+`[aria-pressed="true"]:focus .leaf`, "Check")

	p.Click("#failures td summary")
	p.Click(check)
	p.AwaitText("#failures .origin", "second bad")
	page.Evaluate[bool](p, `() => (getSelection().selectAllChildren(document.querySelector("#failures .record")), true)`)
	failMore("third bad")
	if got := page.Evaluate[string](p, `() => getSelection().toString().trim()`); got != "second bad" {
		t.Errorf("the selected text has become %q", got)
	}

	p.Click("#failures .group > summary")
	failMore("fourth bad")
	if open := p.Texts("#failures .group[open]"); len(open) > 0 {
		t.Errorf("the list has opened again: %q", open)
	}
}

func TestAPausedPageSaysSoAndKeepsItsFigures(t *testing.T) {
	j := harness.NewJob(t, 1)
	in := checkedTexts(j, "Check")
	p := openStatusPage(j)
	defer j.Stream()()

	records := p.Step("Check") + " .records"

	p.Click("#pause")
	p.AwaitText("#notices", "Updates are paused.*")
	in.WriteText(0, "a")
	p.Await("the server to count the record", `async () => (await (await fetch("status.json")).json()).steps.some(s => s.name === "Check" && s.records === 1)`)
	// Polls follow one another, so when two more have ended, one with the new count has been handled.
	const polls = `performance.getEntriesByName(new URL("status.json", location)).length`
	p.Await("three more polls", `before => `+polls+` >= before + 3`, page.Evaluate[int](p, `() => `+polls))
	if got := p.Texts(records); got[0] != "0" {
		t.Errorf("the paused page counts %s records", got[0])
	}

	p.Press(kb.Enter)
	p.AwaitText(records, "1")
}

func TestThePageSaysWhenItsServerIsGone(t *testing.T) {
	j := harness.NewJob(t, 1)
	checkedTexts(j, "Check").WriteText(0, "a")
	server := serveMonitor(j, "")
	defer j.Stream()()
	p := page.OpenTab(t, server.URL+"/")
	records := p.Step("Check") + " .records"
	p.AwaitText(records, "1")

	p.AllowFailedRequests()
	server.Close()
	p.AwaitText("#notices", `Cannot reach the server.* What you see is from \d\d:\d\d:\d\d UTC.*`)
	p.AwaitText("#heading .badge", "unreachable")
	p.AwaitText(records, "1")
}

func TestThePageSaysHowARunEnded(t *testing.T) {
	for phase, c := range map[string]struct {
		run    func(*harness.Job)
		detail string
	}{
		"finished": {run: func(j *harness.Job) { steps.Numbers(j.S, 10); j.Run() }},
		"stopped": {run: func(j *harness.Job) {
			in := checkedTexts(j, "Check")
			in.WriteText(0, "a")
			in.WriteText(1, "b")
			defer j.Stream()()
			j.AwaitNoLag(in)
		}},
		"failed": {detail: "out of cheese", run: func(j *harness.Job) {
			beam.ParDo(j.S, &steps.Faulty{In: "ProcessElement", By: "error"}, steps.Numbers(j.S, 10))
			j.Fails("out of cheese")
		}},
	} {
		t.Run(phase, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			p := openStatusPage(j)
			c.run(j)
			p.AwaitText("#notices", fmt.Sprintf("The run has %s.*%s.*", phase, c.detail))
			p.AwaitText("#pace .verdict", "The run has ended")
			if states := p.Texts("#slots .badge"); slices.Contains(states, "running") {
				t.Errorf("the slots are %q", states)
			}
		})
	}
}

// serveMonitor makes the job report to a monitor, and serves that on loopback under a prefix, which may be empty.
func serveMonitor(j *harness.Job, prefix string) *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, attachMonitor(j)))
	server := httptest.NewServer(mux)
	j.T.Cleanup(server.Close)
	return server
}

func openStatusPage(j *harness.Job) *page.Tab { return page.OpenTab(j.T, serveMonitor(j, "").URL+"/") }
