//go:build browser

package operations

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
)

// feed writes 50 lines to a partition ten times a second, one of them bad, until stop is called.
func feed(j *harness.Job, in harness.Topic, partition int) (stop func()) {
	ctx, cancel := context.WithTimeout(j.T.Context(), harness.HangLimit)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			in.WriteText(partition, append(slices.Repeat([]string{"good"}, 49), "bad")...)
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func TestThePageOfOneCopySpeaksForTwo(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	p := openStatusPage(j)
	first := monitorClient{t, j.Opts.Monitor}
	defer j.Stream()()
	first.awaitParsed(0, 0)
	attachMonitor(j)
	stopSecond := j.Stream()

	parse := p.Step("Parse")
	stopFeeding := feed(j, in, first.remotePartition())
	defer stopFeeding()
	p.AwaitText(parse+" .rate", `[1-9]\d\d/s`)
	p.AwaitText("#pace.good", `.*Keeping upReading \d{3}/s.*`)
	p.AwaitText("#failing.bad", `.*1 step failingParse: \d+ failures.*refused`)
	p.AwaitText("#failures .input", `.*offset \d+keynullvaluebad`)
	p.AwaitText("#copies tbody", `.* \(here\)running1–.*running1\ds ago`)
	p.Screenshot("-both")

	stopFeeding()
	j.AwaitNoLag(in)
	ends, err := j.Broker.Admin.ListEndOffsets(t.Context(), in.Name)
	if err != nil {
		t.Fatal(err)
	}
	lines := ends[in.Name][0].Offset + ends[in.Name][1].Offset
	stopSecond()
	p.AwaitText("#slots tbody", `0.+ \(here\)running.*1.+ \(here\)running.*`)
	first.awaitParsed(lines, lines/50)
	p.AwaitText(parse+" .failed", `[1-9]\d* failed`)
}

func TestThePageNamesACallThatHangsInAnotherCopy(t *testing.T) {
	j := harness.NewJob(t, 2)
	j.Opts.StuckLimit = 2 * time.Second
	in := j.CreateTopic("in", 2)
	release := hangingCharge(j, in)
	p := openStatusPage(j)
	first := monitorClient{t, j.Opts.Monitor}
	defer j.Stream()()
	first.await("its slots", func(s monitor.Status) bool { return s.Phase == monitor.Running })
	j.Opts.Monitor = nil
	defer j.Stream()()
	defer release()

	in.WriteText(first.remotePartition(), "hang")
	p.AwaitText("#notices .bad", `Slot \d has been in Charge for \d+s\. It is at the record at topic `+in.Name+`, partition \d, offset 0\. It is in pid .*health check fails\.`)
	p.AwaitText("#pace.bad .verdict", "Stuck in a call")
	p.AwaitText(p.Step("Charge")+" .tag.bad", `in a call for \d+s`)
	p.AwaitText("#slots .badge.bad", "stuck")
	p.Screenshot("-stuck")
	if health, _ := first.get("/healthz"); health != 200 {
		t.Errorf("the copy that is well gives %d", health)
	}
	release()
	p.AwaitText("#heading .badge", "running")
}

func TestThePageShowsTheErrorOfARunThatTakesItsServerWithIt(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		j := harness.NewJob(t, 1)
		j.Opts.HTTP = "0"
		in := j.CreateTopic("in", 1)
		j.Tap(kafkaio.Read(j.S, j.Cluster(), in.Name), func(context.Context, any) { panic("out of cheese") })
		wait := j.StartCopy(t.Context())
		harness.Eventually(t, "the address", func() bool { return page.Address.MatchString(j.Log.String()) })
		p := page.OpenTab(t, "http://"+page.Address.FindStringSubmatch(j.Log.String())[1]+"/")
		p.AllowFailedRequests()
		if hidden { // As a browser does, this lets the page's waits take a minute.
			page.Evaluate[bool](p, `() => {
				Object.defineProperty(document, "hidden", {value: true});
				const punctual = setTimeout;
				return new Promise(done => punctual(done, 1500, true)).then(() => (window.setTimeout = (f, ms, ...rest) => punctual(f, ms && 60_000, ...rest), true));
			}`)
		}
		p.AwaitText("#heading .badge", "running")
		if hidden {
			time.Sleep(5 * time.Second) // A page that had stopped polling would no longer count as open.
		}
		in.WriteText(0, "a")
		_, err := wait()
		harness.RequireError(t, err, "out of cheese")
		p.AwaitText("#notices .bad", "The run has failed.*out of cheese.*")
	}
}

func TestThePageCutsALongErrorInTheMiddleAndDrawsFieldsInStoredOrder(t *testing.T) {
	j := harness.NewJob(t, 1)
	parsedLines(j, 1).Write(&kgo.Record{Key: []byte("k1"), Value: []byte("שלום,12,עולם 34,مرحبا,long")})
	p := openStatusPage(j)
	defer j.Stream()()

	p.AwaitText("#failures .message", `while parsing so much.* \[…\] .*so much the reason`)
	p.AwaitText("#failing li", `Parse: 1 failure.*while parsing .* \[…\] .*the reason`)
	p.AwaitText("#failures .input", `.*keyk1valueשלום,12,עולם 34,مرحبا,long`)
	p.RequireNone(`() => {
		const value = [...document.querySelectorAll("#failures .input .record")].at(-1);
		const nodes = document.createTreeWalker(value, NodeFilter.SHOW_TEXT);
		const fields = [];
		while (nodes.nextNode()) {
			for (const {0: text, index} of nodes.currentNode.data.matchAll(/[^, ]+/g)) {
				const range = new Range();
				range.setStart(nodes.currentNode, index);
				range.setEnd(nodes.currentNode, index + text.length);
				fields.push({text, left: range.getBoundingClientRect().left});
			}
		}
		const cut = [...document.querySelectorAll("#failing li, #failures .message")].filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight);
		return [
			fields.length !== 6 && "there are " + fields.length + " fields",
			...fields.slice(1).map((field, i) => field.left <= fields[i].left && field.text + " is drawn before " + fields[i].text),
			...cut.map(e => "the end is hidden of " + e.textContent),
		].filter(Boolean);
	}`)
}

// cutOff lists the cells of the slots' table that cannot be seen whole, and the names of steps that cannot be read.
const cutOff = `() => {
	const width = document.documentElement.clientWidth;
	const names = [...document.querySelectorAll(".step > .line > .name .leaf")];
	const size = e => parseFloat(getComputedStyle(e).fontSize) * e.closest(".step").getBoundingClientRect().width / e.closest(".step").offsetWidth;
	return [
		document.documentElement.scrollWidth > width && "the page is too wide",
		names.length === 0 && "no step is drawn",
		...[...document.querySelectorAll("#slots td")].filter(e => e.getBoundingClientRect().right > document.getElementById("slots").getBoundingClientRect().right + 1).map(e => "cut: " + e.textContent),
		...names.filter(e => !e.checkVisibility({visibilityProperty: true}) || size(e) < 11).map(e => "illegible: " + e.textContent),
	].filter(Boolean);
}`

func TestThePageIsLegibleOnAPhone(t *testing.T) {
	for name, more := range map[string]int{"few steps": 6, "many steps": 60} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 4)
			chargeDuringAnOutage(j, refused, pauseSoon)
			ruledTexts(j, more)
			p := openStatusPage(j)
			p.Resize(375, 667)
			defer j.Stream()()

			p.AwaitText("#notices .bad", "Charge is paused.*")
			p.Click("#zoom-fit")
			p.RequireNone(cutOff)
			p.Screenshot("-fit")
			page.Evaluate[bool](p, `() => (scrollTo(0, document.body.scrollHeight), true)`)
			p.Await("the notice at the page's end", inView, "#notices .bad")
		})
	}
}
