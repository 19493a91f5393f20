package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// report commits a slot's report, as a release that can drain does.
func (s *staged) report(r wire.Report) *staged {
	r.Time, r.CanDrain = 2, true
	s.commit(s.id+"-shuffle", int32(r.Slot), 0, r.Encode(1024))
	return s
}

// drainRequests counts those in the inboxes. It may be called once, and last.
func (s *staged) drainRequests() (count int) {
	for _, r := range s.committed(s.id + "-shuffle") {
		if wire.IsDrainRequest(r.Value) {
			count++
		}
	}
	return count
}

func TestDrainRefusesWhatItCannotDrainAndWritesNothing(t *testing.T) {
	s := newStaged(t)
	wantOneLine(t, s.app("drain", "--yes"), exitFailed, "there is no application")
	s.createTopics(2)
	wantOneLine(t, s.app("drain", "--yes"), exitFailed, "has never started")
	equal(t, s.drainRequests(), 0)

	s = newStaged(t).stopped().report(wire.Report{})
	wantOneLine(t, s.app("drain"), exitUsage, "no terminal to ask on")
	s.report(wire.Report{Finished: true})
	contains(t, s.app("drain", "--yes").stdout, "has finished by itself")
	equal(t, s.drainRequests(), 0)
}

func TestDrainRefusesAnApplicationOfAReleaseThatCannotDrain(t *testing.T) {
	s := newStaged(t).stopped()
	wantOneLine(t, s.app("drain", "--yes"), exitFailed, "was last run by a release of Weir that cannot drain")
	s.join("weir-"+s.id+"-7@there", s.id+"-shuffle")
	wantOneLine(t, s.app("drain", "--yes"), exitFailed, "that pid 7 on there has were last committed by a release")
	equal(t, s.drainRequests(), 0)
}

func TestDrainAsksAStoppedApplicationOnce(t *testing.T) {
	s := newStaged(t).stopped().report(wire.Report{})
	equal(t, s.status().Drain, false)
	equal(t, s.app("drain", "--yes", "--no-wait", "--json").stdout, `{"application_id":"`+s.id+`","drain_requested":true,"finished":false}`+"\n")
	s.await("the status to show the request", func() bool { return s.status().Drain })
	contains(t, s.app("drain", "--no-wait").stdout, "will drain at its next start")
	equal(t, s.drainRequests(), 1)
}

func TestAResetRemovesAnApplicationThatIsToDrain(t *testing.T) {
	s := newStaged(t).stopped().report(wire.Report{})
	equal(t, s.app("drain", "--yes", "--no-wait").status, 0)
	contains(t, s.app("reset", "--yes").stdout, "Removed:")
	equal(t, s.parts(), "")
}

// whileDrainWaits calls meanwhile once the command has said how far the drain is.
func (s *staged) whileDrainWaits(ctx context.Context, meanwhile func()) outcome {
	var stdout strings.Builder
	screen, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- newApp(&stdout, stderr).main(ctx, s.line("drain", "--yes"))
		stderr.Close()
	}()
	lines := bufio.NewReader(screen)
	first, err := lines.ReadString('\n')
	s.check(err)
	meanwhile()
	rest, err := io.ReadAll(lines)
	s.check(err)
	return outcome{<-status, stdout.String(), first + string(rest)}
}

func TestDrainWaitsForTheEndAndAnInterruptEndsOnlyTheWait(t *testing.T) {
	s := newStaged(t).stopped().report(wire.Report{})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	o := s.whileDrainWaits(ctx, interrupt)
	equal(t, o.status, exitInterrupted)
	contains(t, o.stderr, "0 of 1 slot finished; no process is running", "the drain goes on")

	o = s.whileDrainWaits(t.Context(), func() { s.report(wire.Report{Draining: true, Finished: true}) })
	equal(t, o.status, 0)
	contains(t, o.stdout, "is drained")
}

func TestADrainSaysWhatItWaitsFor(t *testing.T) {
	done := admin.Slot{Report: wire.Report{Draining: true, Finished: true}}
	steps := []wire.StepMarks{{Name: "Sum", In: 5, Out: 5}, {Name: "Remind", In: window.MaxTime, Out: 5}}
	for want, slot := range map[string]admin.Slot{
		"1 yet to stop reading":                           {},
		"waiting for a step that is paused for an outage": {Report: wire.Report{Outage: true}},
		"1,200 records in the inboxes":                    {Report: wire.Report{Draining: true, Steps: steps}, Inbox: &admin.Lag{Records: 1200}},
		`waiting for step "Remind"`:                       {Report: wire.Report{Draining: true, Steps: steps}},
	} {
		equal(t, drainProgress(admin.Status{State: admin.Running, Slots: []admin.Slot{done, slot}}), "draining: 1 of 2 slots finished; "+want)
	}
}
