package main

import (
	"testing"

	"github.com/weirstream/weir/internal/wire"
)

func TestStatusSumsTheTroublesOfTheSlotsAndSaysWhichAreUnknown(t *testing.T) {
	s := newStaged(t)
	s.createTopics(3)
	const name = "Charge\x1b[2J"
	for slot, report := range []wire.Report{
		{Troubles: []wire.StepTrouble{{Name: "A", TroubleCounts: wire.TroubleCounts{Convictions: 1, Skipped: 2}}, {Name: name, TroubleCounts: wire.TroubleCounts{Retries: 1000, Timeouts: 1, Pauses: 1}}}},
		{Outage: true, Troubles: []wire.StepTrouble{{Name: name, Outage: true, SetAside: 5, TroubleCounts: wire.TroubleCounts{Retries: 200, Timeouts: 2, Pauses: 3}}}},
		{}, // as an earlier release writes it
	} {
		report.Slot = slot
		s.commit(s.id+"-shuffle", int32(slot), 0, report.Encode(1024))
	}
	s.join("weir-"+s.id+"-7@a", s.id+"-shuffle")

	contains(t, s.app("status").stdout, "\n"+`Step Charge\x1b[2J is paused for an outage in 1 of 3 slots.`+"\n", "0  pid 7 on a  running", "1  pid 7 on a  outage", `
STEP           RETRIES  TIME-OUTS  PAUSES  SET ASIDE  CONVICTIONS  SKIPPED  PAUSED IN SLOTS
Charge\x1b[2J    1,200          3       4          5            0        0  1
A                    0          0       0          0            1        2  -
Retries, time-outs, pauses, convictions and skips are not all known for 1 of 3 slots.
`)
	contains(t, s.app("status", "--json").stdout, `"outage":true`, `"troubles_unknown_in_slots":[2]`,
		`{"step":"Charge\u001b[2J","paused_in_slots":[1],"set_aside":5,"retries":1200,"timeouts":3,"pauses":4,"convictions":0,"skipped":0}`)
}
