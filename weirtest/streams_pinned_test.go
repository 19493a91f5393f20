//go:build streams

package weirtest_test

// pinned is a small scenario with what each side makes of it.
type pinned struct {
	name string
	scenario
	streams, weir []string
}

// differences has a case for each claim under "Differences" in docs/kafka-streams.md.
var differences = []pinned{
	{
		name: "an unmatched element has the time at which its span closed",
		scenario: scenario{Operation: streamJoin, Keep: fullOuter, Earliest: -5, Latest: 10, Grace: 2, watermarks: atStreamTime, Inputs: []input{
			onLeft("a", "l", 100), onRight("b", "r", 105), onLeft("c", "open", 113),
		}},
		streams: []string{"a=l+none at 100", "b=none+r at 105"},
		weir:    []string{"a=l+none at 112", "b=none+r at 112"},
	},
	{
		name: "a late element fails though its partner is still there",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: -10, Latest: 10, watermarks: atStreamTime, Inputs: []input{
			onLeft("a", "l", 100), onRight("a", "late", 99),
		}},
		streams: []string{"a=l+late at 100"},
		weir:    []string{"weir.lateError of late"},
	},
	{
		name: "a late element fails and does not vanish",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: -10, Latest: 10, watermarks: atStreamTime, Inputs: []input{
			onRight("a", "r", 100), onLeft("b", "l", 200), onRight("c", "r", 200), onLeft("a", "late", 100),
		}},
		streams: nil,
		weir:    []string{"weir.lateError of late"},
	},
	{
		name: "a late element fails and is not given as unmatched",
		scenario: scenario{Operation: streamJoin, Keep: leftOuter, Earliest: -10, Latest: 10, watermarks: atStreamTime, Inputs: []input{
			onRight("a", "r", 100), onRight("c", "r", 200), onLeft("a", "late", 100),
		}},
		streams: []string{"a=late+none at 100"},
		weir:    []string{"weir.lateError of late"},
	},
	{
		name: "a span stays open for the slower stream",
		scenario: scenario{Operation: streamJoin, Keep: leftOuter, Earliest: -10, Latest: 10, watermarks: byRecords, Inputs: []input{
			onLeft("a", "l", 100), onLeft("b", "ahead", 200), onRight("a", "r", 105),
		}},
		streams: []string{"a=l+none at 100"},
		weir:    []string{"a=l+r at 105"},
	},
	{
		name: "a span that starts at zero keeps the pair on its far edge",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: 0, Latest: 10, watermarks: atStreamTime, Inputs: []input{
			onLeft("a", "l", 100), onLeft("b", "other", 110), onRight("a", "r", 110),
		}},
		streams: nil,
		weir:    []string{"a=l+r at 110"},
	},
	{
		name: "a span that starts after zero keeps its pairs",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: 5, Latest: 10, watermarks: atStreamTime, Inputs: []input{
			onLeft("a", "l", 100), onLeft("b", "other", 107), onRight("a", "r", 107),
		}},
		streams: nil,
		weir:    []string{"a=l+r at 107"},
	},
	{
		name: "no element is both unmatched and in a pair",
		scenario: scenario{Operation: streamJoin, Keep: leftOuter, Earliest: -5, Latest: 5, Grace: 20, watermarks: atStreamTime, Inputs: []input{
			onRight("b", "ahead", 110), onLeft("a", "l", 100), onRight("a", "r", 101), onRight("b", "end", 200),
		}},
		streams: []string{"a=l+none at 100", "a=l+r at 101"},
		weir:    []string{"a=l+r at 101"},
	},
	{
		name: "a null key of a stream is what the key function makes of it",
		scenario: scenario{Operation: streamJoin, Keep: fullOuter, Earliest: -10, Latest: 10, watermarks: byRecords, Inputs: []input{
			onLeft(null, "l", 100), onRight(null, "r", 101),
		}},
		streams: []string{"=l+none at 100", "=none+r at 101"},
		weir:    []string{"=l+r at 101"},
	},
	{
		name: "an inner join drops no null key or value",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: -10, Latest: 10, watermarks: byRecords, Inputs: []input{
			onLeft(null, "l", 100), onRight(null, "r", 101), onLeft("a", null, 102), onRight("a", "r", 103),
		}},
		streams: []string{"dropped 3"},
		weir:    []string{"=l+r at 101", "a=+r at 103"},
	},
	{
		name: "a pair that fails does not stop the job",
		scenario: scenario{Operation: streamJoin, Keep: inner, Earliest: -10, Latest: 10, watermarks: byRecords, Inputs: []input{
			onRight("a", "r", 100), onLeft("a", "bad", 101), onLeft("a", "l", 102),
		}},
		streams: []string{"stopped"},
		weir:    []string{"a=l+r at 102", "*errors.errorString of bad"},
	},
	{
		name: "a table is loaded first whatever the timestamps",
		scenario: scenario{Operation: plainTable, Keep: leftOuter, watermarks: byRecords, Backlog: []input{
			onRight("a", "old", 100), onRight("a", "new", 200), onLeft("a", "first", 50), onLeft("a", "second", 150),
		}},
		streams: []string{"a=first+none at 50", "a=second+old at 150"},
		weir:    []string{"a=first+new at 50", "a=second+new at 150"},
	},
	{
		name: "a row with a null key fails",
		scenario: scenario{Operation: plainTable, Keep: inner, watermarks: byRecords, Inputs: []input{
			onRight(null, "row", 100),
		}},
		streams: []string{"dropped 1"},
		weir:    []string{"weir.nullKeyError of row"},
	},
	{
		name: "an element older than the history fails",
		scenario: scenario{Operation: versionedTable, Keep: leftOuter, History: 10, watermarks: byRecords, Inputs: []input{
			onRight("a", "old", 100), onRight("a", "new", 200), onLeft("a", "l", 200), onLeft("a", "late", 150),
		}},
		streams: []string{"a=l+new at 200", "a=late+none at 150"},
		weir:    []string{"a=l+new at 200", "weir.lateError of late"},
	},
	{
		name: "the history counts back from the stream and not from the table",
		scenario: scenario{Operation: versionedTable, Keep: leftOuter, History: 10, watermarks: byRecords, Inputs: []input{
			onRight("a", "old", 100), onRight("a", "new", 200), onRight("b", "old", 100), onLeft("a", "l", 150), onLeft("b", "l", 150),
		}},
		streams: []string{"a=l+none at 150", "b=l+none at 150", "dropped 1"},
		weir:    []string{"a=l+old at 150", "b=l+old at 150"},
	},
	{
		name: "no element waits for its version",
		scenario: scenario{Operation: versionedTable, Keep: leftOuter, History: 100, Grace: 10, watermarks: byRecords, Inputs: []input{
			onLeft("a", "l", 100), onRight("a", "row", 95), onLeft("a", "next", 110),
		}},
		streams: []string{"a=l+row at 100"},
		weir:    []string{"a=l+none at 100", "a=next+row at 110"},
	},
	{
		name: "a window gives one result and fails what is late",
		scenario: scenario{Operation: windowCount, Size: 10, watermarks: byRecords, Inputs: []input{
			onLeft("a", "x", 100), onLeft("a", "x", 101), onLeft("b", "x", 110), onLeft("a", "late", 109),
		}},
		streams: []string{"a=1 at 100", "a=2 at 101", "b=1 at 110", "dropped 1"},
		weir:    []string{"a=2 at 109", "weir.lateError of late"},
	},
	{
		name: "elements exactly a gap apart are in two sessions",
		scenario: scenario{Operation: sessionCount, Size: 10, watermarks: byRecords, Inputs: []input{
			onLeft("a", "x", 100), onLeft("a", "x", 110), onLeft("b", "x", 200),
		}},
		streams: []string{"a=2 at 110"},
		weir:    []string{"a=1 at 109", "a=1 at 119"},
	},
}

// agreements has what the random scenarios cannot show, since they have no backlog and are compared only at their end.
var agreements = []pinned{
	{
		name: "nothing is unmatched at the last time of its span and grace",
		scenario: scenario{Operation: streamJoin, Keep: fullOuter, Earliest: -5, Latest: 10, Grace: 2, watermarks: atStreamTime, Inputs: []input{
			onLeft("a", "l", 100), onRight("b", "r", 105), onLeft("c", "l", 112), onRight("c", "r", 112),
		}},
		streams: []string{"c=l+r at 112"},
		weir:    []string{"c=l+r at 112"},
	},
	{
		name: "a backlog finds the versions of its own times",
		scenario: scenario{Operation: versionedTable, Keep: leftOuter, History: 10, watermarks: byRecords, Backlog: []input{
			onRight("a", "old", 100), onRight("a", "new", 200), onLeft("a", "first", 50), onLeft("a", "second", 150),
		}},
		streams: []string{"a=first+none at 50", "a=second+old at 150"},
		weir:    []string{"a=first+none at 50", "a=second+old at 150"},
	},
}
