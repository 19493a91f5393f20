package operations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

var resumeCases = []struct {
	name string
	test func(appCommand)
}{
	{"letters are mended and resumed in a running job", lettersAreMendedAndResumed},
	{"a replay that a dedupe has seen is a letter that can be forced past it", aReplayIsForcedPastADedupe},
	{"what is resumed in a stopped job is done before its drain ends", whatIsResumedComesBeforeADrain},
	{"a deploy that removes steps refuses their letters", aDeployRemovesResumableSteps},
}

type parcel struct {
	Name string
	Size int
}

type weighing struct{ Most int }

func (w *weighing) Process(_ context.Context, p parcel, emit func(kafkaio.Record)) error {
	if p.Size > w.Most {
		return errors.New("it is too large")
	}
	emit(kafkaio.Record{Value: fmt.Append(nil, p.Name, " ", p.Size)})
	return nil
}

var (
	readParcel = weir.MapFn(func(r kafkaio.Record) (p parcel, err error) {
		_, err = fmt.Sscan(string(r.Value), &p.Name, &p.Size)
		return p, err
	})
	eachParcelOnce = weir.DedupeFn(func(p parcel) string { return p.Name })
	weigh          = weir.StructFn[*weighing]()
)

// parcels is a job with its three topics.
type parcels struct {
	appCommand
	in, out, letters harness.Topic
}

func (o appCommand) parcels() parcels {
	p := parcels{o, o.CreateTopic("in", 2), o.CreateTopic("out", 1), o.CreateTopic("dlq", 1)}
	p.build("Weigh", 10, weir.Resumable())
	return p
}

func (p parcels) build(last string, most int, opts ...weir.Option) {
	p.NewPipeline()
	in := weir.Of[kafkaio.Record](p.S, kafkaio.Read(p.S, p.Cluster(), p.in.Name)).WithOrigin(dlq.KafkaOrigin).With(opts...)
	unique := weir.Apply(weir.Apply(in, "Read", readParcel), "Once", eachParcelOnce(time.Hour))
	dlq.Write(p.S, p.Cluster(), p.letters.Name, dlq.EndInTopic(p.S, p.Cluster(), p.out.Name, weir.Apply(unique, last, weigh(&weighing{most}))))
}

func (p parcels) dlq(status int, args ...string) string {
	p.T.Helper()
	cmd := exec.CommandContext(p.T.Context(), p.binary, slices.Concat([]string{"dlq"}, args, []string{"--bootstrap-servers", p.Broker.Addr, "--topic", p.letters.Name})...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		p.T.Fatalf("%q ended with %v, want status %d\n%s", args, err, status, output)
	}
	return string(output)
}

// awaitPending requires that these become the pending letters, each as its step, its origin and a part of its message. It returns their names.
func (p parcels) awaitPending(want ...string) (names []string) {
	p.T.Helper()
	harness.Eventually(p.T, fmt.Sprintf("the pending letters %q", want), func() bool {
		lines := slices.Collect(strings.Lines(p.dlq(0, "list", "--pending", "--json")))
		names = make([]string, len(want))
		for _, line := range lines {
			var l struct {
				Letter  string
				Step    string `json:"pipeline_step"`
				Origin  string `json:"origin_element"`
				Message string `json:"exception_message"`
			}
			p.must(json.Unmarshal([]byte(line), &l))
			if i := slices.IndexFunc(want, func(w string) bool { return strings.HasPrefix(l.Step+" "+l.Origin+": "+l.Message, w) }); i >= 0 {
				names[i] = l.Letter
			}
		}
		return len(lines) == len(want) && !slices.Contains(names, "")
	})
	return names
}

func (p parcels) awaitStep(name string) {
	harness.Eventually(p.T, "the step "+name, func() bool {
		catalog, err := admin.ReadCatalog(p.T.Context(), p.Broker.Client, p.Opts.ApplicationID)
		_, found := catalog.Find(name)
		return err == nil && found
	})
}

func (p parcels) file(content string) string {
	path := filepath.Join(p.T.TempDir(), "value")
	p.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (p parcels) mustSay(output, part string) {
	p.T.Helper()
	if !strings.Contains(output, part) {
		p.T.Fatalf("%q is not in:\n%s", part, output)
	}
}

func lettersAreMendedAndResumed(o appCommand) {
	p := o.parcels()
	p.in.WriteText(0, "a 1", "b two", "c 30")
	stop := p.Stream()
	names := p.awaitPending("Read b two", "Weigh c 30")
	p.dlq(0, "resume", names[0], "--value-file", p.file("b 2\n"))
	p.dlq(0, "resume", names[1], "--value-file", p.file(`{"Name": "c", "Sise": 3}`))
	again := p.awaitPending(`Weigh c 30: the corrected input is no operations.parcel: json: unknown field "Sise"`)
	p.mustSay(p.dlq(0, "show", names[1]), "failed again, as letter "+again[0])

	edited := strings.Replace(p.dlq(0, "list", "--pending", "--json"), `\"Size\":30`, `\"Size\":3`, 1)
	p.mustSay(p.dlq(0, "resume", "--from-file", p.file(edited)), "1  of those with a correction")
	p.out.AwaitText("a 1", "b 2", "c 3")
	p.mustSay(p.dlq(0, "stats"), "0 pending, 2 resumed, 1 failed again")

	resumeTopic := p.Opts.ApplicationID + "-resume"
	harness.Eventually(p.T, "the orders to be deleted", func() bool {
		starts, err := p.Broker.Admin.ListStartOffsets(p.T.Context(), resumeTopic)
		return err == nil && starts[resumeTopic][0].Offset >= 5
	})
	ends, err := p.Broker.Admin.ListEndOffsets(p.T.Context(), p.in.Name)
	if p.must(err); ends[p.in.Name][0].Offset+ends[p.in.Name][1].Offset != 3 {
		p.T.Errorf("the source topic was written: %v", ends)
	}
	stop()
	p.app("reset --yes", 0, resumeTopic)
}

func aReplayIsForcedPastADedupe(o appCommand) {
	p := o.parcels()
	p.in.WriteText(0, "a 30")
	stop := p.Stream()
	p.awaitPending("Weigh a 30")
	stop()
	p.build("Weigh", 100, weir.Resumable())
	defer p.Stream()()

	p.dlq(0, "replay")
	first := p.awaitPending("Once a 30: the element was replayed or resumed, and its key has been seen")
	p.dlq(0, "resume")
	if second := p.awaitPending("Once a 30"); second[0] == first[0] {
		p.T.Fatal("the letter is still pending")
	}
	p.dlq(0, "resume", "--force")
	p.in.WriteText(0, "a 31", "z 1")
	p.out.AwaitText("a 30", "z 1")
}

func whatIsResumedComesBeforeADrain(o appCommand) {
	p := o.parcels()
	p.in.WriteText(0, "a 30", "b 300")
	stop := p.Stream()
	p.awaitPending("Weigh a 30", "Weigh b 300")
	stop()
	p.dlq(0, "resume")
	p.app("drain --yes --no-wait", 0)
	p.build("Weigh", 100, weir.Resumable())
	p.Run()
	p.out.AwaitText("a 30")
	p.awaitPending("Weigh b 300")
	p.mustSay(p.dlq(3, "resume"), "has finished or is being drained")
}

func aDeployRemovesResumableSteps(o appCommand) {
	p := o.parcels()
	p.in.WriteText(0, "a 30", "b two")
	stop := p.Stream()
	names := p.awaitPending("Weigh a 30", "Read b two")
	stop()
	p.dlq(0, "resume", names[0], "--value-file", p.file(`{"Size": 5}`))

	p.build("Measure", 100, weir.Resumable())
	stop = p.Stream()
	p.awaitPending(`Weigh a 30: "Weigh" has changed or gone since the element was sent`, "Read b two")
	p.mustSay(p.dlq(3, "resume", "--step", "Weigh"), `its step is gone: the application now has no resumable step "Weigh"`)
	stop()

	p.build("Weigh", 100, weir.Resumable())
	stop = p.Stream()
	p.awaitStep("Weigh")
	p.dlq(0, "resume", "--step", "Weigh")
	p.out.AwaitText("a 5") // It has kept its correction, and the field that this left out.
	stop()

	p.build("Measure", 100)
	p.Opts.DropState = []string{"weir.Resumable"}
	stop = p.Stream()
	p.in.WriteText(0, "z 1")
	p.out.AwaitText("a 5", "z 1")
	p.mustSay(p.dlq(3, "resume", "--step", "Read"), `no resumable step "Read"`)
	stop()

	// The orders are read in their order, so a repeat of the old ones would come before this.
	p.build("Weigh", 100, weir.Resumable())
	defer p.Stream()()
	p.awaitStep("Read")
	p.dlq(0, "resume", names[1], "--value-file", p.file("b 2"))
	p.out.AwaitText("a 5", "z 1", "b 2")
}
