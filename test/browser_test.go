//go:build browser

package test

import (
	"errors"
	"fmt"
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

func (j *job) readTexts(in userTopic, opts ...kafkaio.ReadOption) weir.Composer[string] {
	return weir.Of[string](j.s, beam.ParDo(j.s, recordValue, kafkaio.Read(j.s, j.cluster(), in.name, opts...)))
}

// checkedTexts gives the job the steps Decorate and then check, which fails on "bad" and on "panic". It returns their topic.
func (j *job) checkedTexts(check string) userTopic {
	in := j.topic("in", 2)
	decorated := weir.Apply(j.readTexts(in).WithOrigin(textAsOrigin), "Decorate", decorate)
	weir.Apply(decorated, check, rejectBad).Result()
	return in
}

func TestThePageShowsNamedStepsAndLiveCounts(t *testing.T) {
	for name, prefix := range map[string]string{"at the root": "", "under a prefix": "/ops/weir"} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 2)
			in := j.checkedTexts("Check")
			p := openTab(t, j.serveMonitor(prefix).URL+prefix+"/")
			p.awaitText("#heading .badge", "starting")
			p.awaitText("#graph", "The steps appear when the run has begun.")

			defer j.stream()()
			p.awaitText("h1", j.opts.ApplicationID)
			first, check := p.step("Decorate"), p.step("Check")
			in.writeText(0, "a", "b", "c")
			p.awaitText(check+" .records", "3")
			p.awaitText("#failing .verdict", "No failures")

			in.writeText(1, "d", "bad")
			p.awaitText(first+" .records", "5")
			p.awaitText(first+" .failed", "0 failed")
			p.awaitText(check+" .failed", "1 failed")
			p.awaitText(check+" .watermark", `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*`)
			p.awaitText("#failing li", `Check: 1 failure.*refused \[bad\]`)
			p.click("#failing [data-failures]")
			p.await("the jump to the failures", inView, "#failures .message")

			p.awaitText("#pace .verdict", "Keeping up")
			p.awaitText(`[data-series="rate"] .muted`, `peak [0-9.]*[1-9].*/s`)
			p.awaitText(`[data-series="lag"] strong`, "0")
			p.awaitText(`[data-series="commit_ms"] strong`, `[0-9.]+ m?s`)
			p.awaitText("#slots tbody", `0.+ \(here\)running.*1.+ \(here\)running.*`)
			if got := p.texts("#sources .topic"); !slices.Equal(got, []string{in.name, in.name}) {
				t.Errorf("the partitions are of %q, want two of %s", got, in.name)
			}
		})
	}
}

func TestThePageNamesTheSilentInputAndSlotOfAFlatten(t *testing.T) {
	j := newJob(t, 4)
	busy, silent := j.topic("busy", 1), j.topic("silent", 3)
	read := func(u userTopic) beam.PCollection {
		return kafkaio.Read(j.s, j.cluster(), u.name, kafkaio.EventTime(recordTime), kafkaio.IdleTimeout(time.Hour))
	}
	both := beam.Flatten(j.s.Scope("Both"), read(busy), read(silent))
	beam.CombinePerKey(j.s.Scope("Count"), add, fixed(j.s, 10*time.Second, beam.ParDo(j.s, countOne, both)))
	// Only the last partition has nothing, so the slot to name is not simply the first.
	busy.writeText(0, "100")
	silent.writeText(0, "200")
	silent.writeText(1, "200")
	p := j.openStatusPage()
	defer j.stream()()

	flatten, source := p.step("Both"), p.step(silent.name)
	p.awaitText("#sources tbody tr:last-child", silent.name+"2.*")
	slot := p.texts("#sources tbody tr:last-child td")[2]
	p.awaitText(flatten+" .holder", "held by .*"+silent.name+".*")
	p.awaitText(flatten+" .slot", "in slot "+slot)
	p.awaitText(flatten+" .reason", ".*partition 2 of topic "+silent.name+".*")
	p.awaitText(flatten+" .watermark", "none yet")
	requireHoldingEdge(p, source, flatten)

	p.awaitText("#windows .verdict", "2 steps stuck.*")
	p.awaitText("#windows li", "Both.*, Count.* wait for .*"+silent.name+".* in slot "+slot+": .*partition 2.*")
	p.click("#windows .link")
	p.awaitText(flatten+`[aria-pressed="true"]:focus .tag`, "stuck")
	p.awaitText("#detail dl", ".*Held by.*"+silent.name+".* in slot "+slot+"Cause.*")
	p.screenshot("-stuck")

	silent.writeText(2, "200")
	p.awaitText(flatten+" .holder", "held by .*"+busy.name+".*")
	p.awaitText(flatten+" .watermark", "1970-01-01 00:01:(39|40)")
	requireHoldingEdge(p, p.step(busy.name), flatten)
}

func requireHoldingEdge(p *tab, from, to string) {
	p.t.Helper()
	p.await("one marked edge, from "+from+" to "+to, `(from, to) => {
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
	j := newJob(t, 1)
	j.checkedTexts(name+"\u202e").writeText(0, record)
	p := j.openStatusPage()
	defer j.stream()()

	p.click(p.step(name + `\u202e`))
	p.awaitText("#detail h2", regexp.QuoteMeta(name+`\u202e`))
	for cell, want := range map[string]string{".origin": shown, ".input": "[" + shown + "]", ".message": "refused [" + shown + "]"} {
		p.awaitText("#failures "+cell, regexp.QuoteMeta(want))
	}
	p.requireNone(`() => {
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
	j := newJob(t, 1)
	in := j.checkedTexts("Check")
	in.writeText(0, "first panic")
	p := j.openStatusPage()
	defer j.stream()()

	check, failures := p.step("Check"), 1
	// Enough failures to push all earlier ones out of the server's list.
	failMore := func(text string) {
		t.Helper()
		in.writeText(0, slices.Repeat([]string{text}, 50)...)
		failures += 50
		p.awaitText(check+" .failed", strconv.Itoa(failures)+" failed")
	}

	p.awaitText("#failures .origin", "first panic")
	p.click("#failures td summary")
	p.click(check)
	failMore("second bad")
	p.awaitText("#failures .origin", "first panic")
	p.awaitText("#failures td details[open] pre", ".*browser_test.go.*")
	p.awaitText("#failures .outdated", "Newer ones wait.*")
	p.awaitText(check+`[aria-pressed="true"]:focus .leaf`, "Check")

	p.click("#failures td summary")
	p.click(check)
	p.awaitText("#failures .origin", "second bad")
	evaluate[bool](p, `() => (getSelection().selectAllChildren(document.querySelector("#failures .record")), true)`)
	failMore("third bad")
	if got := evaluate[string](p, `() => getSelection().toString().trim()`); got != "second bad" {
		t.Errorf("the selected text has become %q", got)
	}

	p.click("#failures .group > summary")
	failMore("fourth bad")
	if open := p.texts("#failures .group[open]"); len(open) > 0 {
		t.Errorf("the list has opened again: %q", open)
	}
}

func TestAPausedPageSaysSoAndKeepsItsFigures(t *testing.T) {
	j := newJob(t, 1)
	in := j.checkedTexts("Check")
	p := j.openStatusPage()
	defer j.stream()()

	records := p.step("Check") + " .records"

	p.click("#pause")
	p.awaitText("#notices", "Updates are paused.*")
	in.writeText(0, "a")
	p.await("the server to count the record", `async () => (await (await fetch("status.json")).json()).steps.some(s => s.name === "Check" && s.records === 1)`)
	// Polls follow one another, so when two more have ended, one with the new count has been handled.
	const polls = `performance.getEntriesByName(new URL("status.json", location)).length`
	p.await("three more polls", `before => `+polls+` >= before + 3`, evaluate[int](p, `() => `+polls))
	if got := p.texts(records); got[0] != "0" {
		t.Errorf("the paused page counts %s records", got[0])
	}

	p.press(kb.Enter)
	p.awaitText(records, "1")
}

func TestThePageSaysWhenItsServerIsGone(t *testing.T) {
	j := newJob(t, 1)
	j.checkedTexts("Check").writeText(0, "a")
	server := j.serveMonitor("")
	defer j.stream()()
	p := openTab(t, server.URL+"/")
	records := p.step("Check") + " .records"
	p.awaitText(records, "1")

	p.mu.Lock()
	p.cutOff = true
	p.mu.Unlock()
	server.Close()
	p.awaitText("#notices", `Cannot reach the server.* What you see is from \d\d:\d\d:\d\d UTC.*`)
	p.awaitText("#heading .badge", "unreachable")
	p.awaitText(records, "1")
}

func TestThePageSaysHowARunEnded(t *testing.T) {
	for phase, c := range map[string]struct {
		run    func(*job)
		detail string
	}{
		"finished": {run: func(j *job) { numbers(j.s, 10); j.run() }},
		"stopped": {run: func(j *job) {
			in := j.checkedTexts("Check")
			in.writeText(0, "a")
			in.writeText(1, "b")
			defer j.stream()()
			j.awaitNoLag(in)
		}},
		"failed": {detail: "out of cheese", run: func(j *job) {
			beam.ParDo(j.s, &faulty{"ProcessElement", "error"}, numbers(j.s, 10))
			j.fails("out of cheese")
		}},
	} {
		t.Run(phase, func(t *testing.T) {
			j := newJob(t, 2)
			p := j.openStatusPage()
			c.run(j)
			p.awaitText("#notices", fmt.Sprintf("The run has %s.*%s.*", phase, c.detail))
			p.awaitText("#pace .verdict", "The run has ended")
			if states := p.texts("#slots .badge"); slices.Contains(states, "running") {
				t.Errorf("the slots are %q", states)
			}
		})
	}
}
