package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/model/element"
)

// resumable is a fixture with the resume topic of an application that does not run.
type resumable struct {
	*fixture
	app string
}

var (
	ofText   = resume.Shape{Input: "string_utf8", Tracked: true}
	entryFor = map[string]resume.Entry{
		"Parse":        {Shape: resume.Shape{Input: "record", Tracked: true, First: true}, Form: resume.AsRecord},
		"Enrich":       {Shape: ofText, Form: resume.AsText},
		"Price":        {Shape: ofText, Form: resume.AsJSON},
		"Dedupe":       {Shape: ofText, Past: "Dedupe (past)"},
		"Join (left)":  {Shape: ofText},
		"Join (right)": {Shape: ofText},
	}
)

func stepOf(entry string) string { return strings.Fields(entry)[0] }

func newResumable(t *testing.T) resumable {
	f := resumable{fixture: newFixture(t)}
	f.app = f.publish("shop")
	return f
}

func (f resumable) publish(name string) (app string) {
	app = f.prefix + name
	_, err := admin.EnsureResumeTopic(f.Context(), f.client, app, 1)
	f.check(err)
	f.deleteLater(admin.ResumeTopic(app))
	_, err = scan.Await(f.Context(), f.client, admin.ResumeTopic(app))
	f.check(err)
	var catalog resume.Catalog
	for name, entry := range entryFor {
		entry.Name, entry.Route = name, stepOf(name)
		catalog = append(catalog, entry)
	}
	f.check(admin.PublishCatalog(f.Context(), f.client, app, catalog))
	return app
}

// ticketed is the letter for order n at an entry.
func (f resumable) ticketed(entry string, n int, amend ...func(*resume.Ticket)) format.Letter {
	l := f.failure(stepOf(entry), n)
	ticket := resume.Ticket{Entry: entry, Shape: entryFor[entry].Shape, Application: f.app, Time: new(int64(n)), Value: element.AppendPrefixed(nil, []byte(l.Input))}
	for _, change := range amend {
		change(&ticket)
	}
	l.EncodedInput = format.Encoded{Coder: resume.TicketCoder, Bytes: ticket.Encode()}
	return l
}

// sent returns the records of the resume topic, each as its route and its orders' inputs, origins and corrections.
func (f resumable) sent() (texts []string) {
	for _, r := range f.ordersIn(f.app) {
		orders, err := resume.ParseOrders(r.Value)
		f.check(err)
		text := string(r.Key) + ":"
		for _, o := range orders {
			var origin spec.Record
			f.check(origin.Parse(o.Origin))
			input, _, err := element.CutPrefixed(o.Ticket.Value)
			f.check(err)
			if o.Ticket.First {
				origin.Headers = nil
				equal(f.T, input, origin.Append(nil))
				input = []byte("itself")
			}
			if text += fmt.Sprintf(" %s of %s", input, origin.Value); o.Ticket.Fix != nil {
				text += fmt.Sprintf(" as %s", *o.Ticket.Fix)
			}
		}
		texts = append(texts, text)
	}
	return texts
}

// ordersIn uses no mark, which in the other partition would hide the catalog.
func (f resumable) ordersIn(app string) (records []*kgo.Record) {
	topic, err := scan.Open(f.Context(), f.client, admin.ResumeTopic(app))
	f.check(err)
	snapshot, err := topic.Snapshot(f.Context(), time.Minute)
	f.check(err)
	for r, err := range snapshot.Records(f.Context()) {
		if f.check(err); r.Partition == spec.OrdersPartition {
			records = append(records, r)
		}
	}
	return records
}

func (f resumable) resume(status int, more ...string) (r resumeReport) {
	f.Helper()
	f.check(json.Unmarshal([]byte(f.run(status, "resume", append(more, "--json")...).stdout), &r))
	equal(f.T, r.Matched, r.Resumed+r.AlreadyResumed+r.EndedOtherwise+r.Refused)
	return r
}

func (f *fixture) standings(more ...string) (all []string) {
	for _, l := range f.letters(f.run(0, "list", append(more, "--json")...)) {
		all = append(all, l.Letter+" "+string(*l.Standing))
	}
	return all
}

func TestALetterEndsOnceWhicheverCommandComesFirst(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Enrich", 0), f.ticketed("Enrich", 1), f.ticketed("Enrich", 2), f.ticketed("Enrich", 3), f.ticketed("Price", 0))
	f.replay(counts{Replayed: 1}, "0@0")
	equal(t, f.resume(0, "0@1", "0@1").Resumed, 1)
	contains(t, f.run(0, "discard", "0@2", "--reason", " a test\x1b[2J order ").stdout, "1  discarded")
	equal(t, f.standings(), []string{"0@0 replayed", "0@1 resumed", "0@2 discarded", "0@3 pending", "0@4 replayed"})
	equal(t, f.standings("--pending"), []string{"0@3 pending"})
	contains(t, f.run(0, "show", "0@2").stdout, "discarded at 20", `: a test\x1b[2J order`)
	contains(t, f.run(0, "show", "--pending").stdout, "0@3 in")

	contains(t, f.run(0, "discard", "--reason", "r", "--dry-run").stdout, "1  would be discarded")
	contains(t, f.run(0, "resume", "--dry-run").stdout, "1  would be resumed through "+f.app+"-resume")
	contains(t, f.run(0, "resume").stdout, "1  resumed", "1  already discarded", "2  already replayed", "1  already resumed")
	contains(t, f.run(0, "replay", "--json").stdout, `"ended_otherwise":3`, `"replayed":0,"already_replayed":2`)
	contains(t, f.run(0, "discard", "--reason", "r", "--json").stdout, `"ended_otherwise":4`, `"discarded":0,"already_discarded":1`)
	equal(t, f.sent(), []string{"Enrich: input 1 of order-1", "Enrich: input 3 of order-3"})
	f.wantOrders(f.source, 0)
	if o := f.run(0, "list", "--pending"); o.stdout+o.stderr != "" {
		t.Errorf("with no pending letter, list says %+v", o)
	}
}

func TestAnOriginIsNotReplayedOverALetterThatWasResumedOrDiscarded(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Enrich", 0), f.ticketed("Price", 0), f.ticketed("Enrich", 1), f.ticketed("Price", 1))
	f.resume(0, "0@0")
	f.run(0, "discard", "0@2", "--reason", "cancelled")
	contains(t, f.run(exitRefused, "replay").stderr, "/0@0 has the same origin and was resumed", "/0@2 has the same origin and was discarded")
	f.replay(counts{Replayed: 1}, "--force", "0@3")
	f.wantOrders(f.source, 1)
}

func TestAnOpenTransactionNeverPassesForNoPendingLetter(t *testing.T) {
	f := newFixture(t)
	defer f.transact(f.record(f.failure("Parse", 0), 0))(kgo.TryAbort)
	f.write(f.failure("Parse", 1))
	contains(t, f.run(0, "stats", "--json").stdout, `"incomplete":true`)
	o := f.run(exitFailed, "stats", "--prometheus", "--max-pending", "0")
	contains(t, o.stderr, "their number is unknown")
	equal(t, o.stdout, "")
}

func TestADiscardNeedsAReason(t *testing.T) {
	f := newFixture(t)
	for _, flags := range [][]string{nil, {"--reason", " "}, {"--reason", strings.Repeat("x", 1001)}} {
		contains(t, f.run(exitUsage, "discard", flags...).stderr, "--reason must say why")
	}
}

func TestTheLedgerHasALettersOwnEndInVersion2(t *testing.T) {
	f := newResumable(t)
	written := time.Now().Truncate(time.Millisecond)
	for n := range 2 {
		r := f.record(f.ticketed("Dedupe", n), 0)
		r.Timestamp = written
		f.produce(r)
	}
	f.resume(0, "0@0", "--force")
	f.run(0, "discard", "--reason", "why")
	var got []string
	for _, r := range f.committed(f.ledger) {
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%s %s", r.Key, r.Value), f.prefix, ""))
	}
	equal(t, got, []string{
		fmt.Sprintf(`letter dlq/0@0 %d {"version":2,"action":"resumed","letter":"dlq/0@0","origin":"orders/0@0","to":"shop-resume","attempt":1,"forced":true}`, written.UnixMilli()),
		fmt.Sprintf(`letter dlq/0@1 %d {"version":2,"action":"discarded","letter":"dlq/0@1","origin":"orders/1@1","reason":"why"}`, written.UnixMilli()),
	})
	equal(t, f.sent(), []string{"Dedupe (past): input 0 of order-0"})
}

func TestALetterInANewTopicOfTheSameNameIsNotTakenForADiscardedOne(t *testing.T) {
	f := newFixture(t)
	old := replay.Letter{At: format.Coordinates{Topic: f.dlq}, Written: noon.UnixMilli()}
	f.produce(&kgo.Record{Topic: f.createTopic("dlq-replay-ledger", 1, "cleanup.policy=compact"), Key: []byte(old.Key()), Value: []byte(`{"version":2,"action":"discarded"}`)})
	f.write(f.failure("Parse", 0))
	equal(t, f.standings(), []string{"0@0 pending"})
}

func TestALetterHasFailedAgainOnceAnotherHasComeOfIt(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Enrich", 0), f.ticketed("Enrich", 1), f.ticketed("Enrich", 2))
	f.replay(counts{Replayed: 1}, "0@0")
	f.resume(0)

	afterReplay, afterResume := f.ticketed("Enrich", 9), f.ticketed("Price", 1)
	for _, h := range f.committed(f.source)[0].Headers {
		afterReplay.Source.Headers = append(afterReplay.Source.Headers, spec.Header(h))
	}
	orders, err := resume.ParseOrders(f.ordersIn(f.app)[0].Value)
	f.check(err)
	f.check(afterResume.Source.Parse(orders[0].Origin))
	f.write(afterReplay, afterResume)

	equal(t, f.standings(), []string{"0@0 failed_again", "0@1 failed_again", "0@2 resumed", "0@3 pending", "0@4 pending"})
	contains(t, f.run(0, "show", "0@1").stdout, "failed again, as letter 0@4; resumed at")
	contains(t, f.run(0, "show", "0@4", "--json").stdout, `"resumes":1`)
	contains(t, f.run(0, "stats").stdout, "2 pending, 1 resumed, 2 failed again")
	equal(t, f.resume(exitRefused, "0@4", "--max-attempts", "1").RefusedFor, map[replay.Reason]int64{"attempt_limit": 1})

	f.replay(counts{Replayed: 1}, "0@4")
	for _, h := range f.committed(f.source)[1].Headers {
		contains(t, h.Key, "__weir.replay.")
	}
}

func TestALetterThatCannotBeResumedIsRefusedAndStaysPending(t *testing.T) {
	f := newResumable(t)
	otherOrigin := f.failure("Enrich", 2)
	otherOrigin.Source, otherOrigin.HasOrigin = nil, true
	f.write(
		f.failure("Enrich", 0),
		f.ticketed("Enrich", 1, func(t *resume.Ticket) { t.Masked = true }),
		otherOrigin,
		f.ticketed("Enrich", 3, func(t *resume.Ticket) { t.Entry = "Gone" }),
		f.ticketed("Enrich", 4, func(t *resume.Ticket) { t.Input = "{ID string}" }),
		f.ticketed("Enrich", 5, func(t *resume.Ticket) { t.Application = f.prefix + "reset" }),
		f.ticketed("Enrich", 6, func(t *resume.Ticket) { t.Application = "" }),
		f.ticketed("Enrich", 7),
	)
	o := f.run(exitRefused, "resume")
	contains(t, o.stderr, "0@0: it has no stored input", "0@1: its input is masked", "0@2: its input is masked", `0@3: its step is gone`,
		"0@4: its step's input has changed", "reset has not run on these brokers", "give --application-id")
	contains(t, o.stdout, "1  resumed", "2  refused: the input is masked")
	equal(t, len(f.standings("--pending")), 7)

	successor := f.publish("successor")
	equal(t, f.resume(exitRefused, "--application-id", successor).ResumedThrough, map[string]int64{successor + "-resume": 2})
}

func TestTheLettersOfOneKeyInAJoinAreResumedTogetherOrNotAtAll(t *testing.T) {
	f := newResumable(t)
	keyed := func(entry string, n int, key string) format.Letter {
		return f.ticketed(entry, n, func(t *resume.Ticket) { t.Key = key })
	}
	f.write(keyed("Join (left)", 0, "a"), keyed("Join (right)", 1, "b"), keyed("Join (right)", 2, "a"))
	contains(t, f.run(exitRefused, "resume", "0@0").stderr, "the letter 0@2 may be its partner")
	f.resume(0)
	equal(t, f.sent(), []string{"Join: input 0 of order-0 input 2 of order-2", "Join: input 1 of order-1"})

	f.write(keyed("Join (left)", 3, "b"))
	contains(t, f.run(exitRefused, "resume").stderr, "the letter 0@1 may be its partner in the join, and was resumed less than 5m0s ago")
}

func (f resumable) writeManyTicketed() {
	var records []*kgo.Record
	for n := range manyOrders {
		records = append(records, f.record(f.ticketed("Enrich", n), int32(n%2)))
	}
	f.produce(records...)
}

func (f resumable) wantEachOnce(inLedger map[string]int) {
	f.Helper()
	sent := map[string]bool{}
	for _, text := range f.sent() {
		equal(f.T, sent[text], false)
		sent[text] = true
	}
	got := map[string]int{}
	for _, standing := range f.standings() {
		got[strings.Fields(standing)[1]]++
	}
	equal(f.T, len(sent), got["resumed"])
	equal(f.T, len(f.committed(f.source)), got["replayed"])
	equal(f.T, len(f.committed(f.ledger)), manyOrders)
	if inLedger != nil {
		equal(f.T, got, inLedger)
	}
}

func TestAResumeKilledInATransactionIsFinishedByTheNext(t *testing.T) {
	f := newResumable(t)
	f.writeManyTicketed()
	f.killInSecondTransaction("resume")
	equal(t, f.resume(0).AlreadyResumed, firstTransaction)
	f.wantEachOnce(map[string]int{"resumed": manyOrders})
}

func TestADiscardFencesAResumeThatIsHalfWay(t *testing.T) {
	f := newResumable(t)
	f.writeManyTicketed()
	older := runHooked(t.Context(), &stall{after: secondWritten, call: func() { weir(t.Context(), f.args("discard", "--reason", "r")...) }}, f.args("resume"))
	equal(t, older.status, exitFailed)
	contains(t, older.stderr, "stopped after resuming 2,000 letters")
	f.wantEachOnce(map[string]int{"resumed": firstTransaction, "discarded": manyOrders - firstTransaction})
}

func TestTheThreeCommandsStartedTogetherEndEachLetterOnce(t *testing.T) {
	f := newResumable(t)
	f.writeManyTicketed()
	commands, outcomes := [][]string{f.args("replay"), f.args("resume"), f.args("discard", "--reason", "r")}, make(chan outcome)
	for _, args := range commands {
		go func() { outcomes <- weir(t.Context(), args...) }()
	}
	for range commands {
		if o := <-outcomes; o.status != 0 && !strings.Contains(o.stderr, "with the same ledger has started") {
			t.Errorf("a command failed, and not because it was fenced: %s", o.stderr)
		}
	}
	f.resume(0)
	f.wantEachOnce(nil)
}

func TestARateSpreadsTheLettersOverSmallTransactions(t *testing.T) {
	for _, command := range []string{"replay", "resume"} {
		f := newResumable(t)
		for n := range 12 {
			f.write(f.ticketed("Enrich", n))
		}
		start := time.Now()
		f.run(0, command, "--rate", "20")
		if took := time.Since(start); took < 500*time.Millisecond {
			t.Errorf("%s sent 12 letters in %v, which is over the rate", command, took)
		}
		entries := f.committed(f.ledger)
		equal(t, entries[11].Offset-entries[0].Offset, 11+5) // Each commit takes an offset.
		for _, rate := range []string{"0", "-1", "NaN", "Inf"} {
			f.run(exitUsage, command, "--rate", rate)
		}
	}
}

func TestPendingLettersCanBeAlertedOn(t *testing.T) {
	f := newFixture(t)
	recent := f.failure("Parse", 1)
	recent.Time = time.Now().Add(-time.Hour)
	f.write(f.failure("Parse", 0), recent)
	contains(t, f.run(exitAlert, "stats", "--max-pending", "1").stderr, "2 letters pending")
	contains(t, f.run(exitAlert, "stats", "--max-age", "2h").stderr, "over --max-age")
	f.run(0, "discard", "0@0", "--reason", "r")
	contains(t, f.run(0, "stats", "--max-pending", "1", "--max-age", "2h", "--prometheus").stdout,
		fmt.Sprintf("weir_dlq_pending_letters{topic=%q} 1\n", f.dlq), fmt.Sprintf("weir_dlq_oldest_pending_age_seconds{topic=%q} 36", f.dlq))
	f.run(exitAlert, "stats", "--max-pending", "0")
}

func TestALedgerThatCannotBeReadLeavesTheStandingsUnknownAndNeverZero(t *testing.T) {
	f := newFixture(t)
	f.produce(&kgo.Record{Topic: f.createTopic("dlq-replay-ledger", 1, "cleanup.policy=compact"), Key: []byte("k"), Value: []byte("other")})
	f.write(f.failure("Parse", 0))
	o := f.run(0, "stats", "--json")
	contains(t, o.stdout, `"letters":1,"unreadable":0,"pending":null,"standings":null`)
	contains(t, o.stderr, "standings are unknown", "not a ledger entry")
	contains(t, f.run(0, "list").stdout, "unknown")
	contains(t, f.run(0, "show", "--json").stdout, `"standing":null`)
	for _, flags := range [][]string{{"--pending"}, {"--max-pending", "5"}, {"--prometheus"}} {
		equal(t, f.run(exitFailed, "stats", flags...).stdout, "")
	}
}
