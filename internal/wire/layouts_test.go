package wire

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// layout is one key or value with the bytes that the format has for it.
type layout struct {
	name, bytes string
	// damage is what an error calls it.
	damage string
	// shorter has the lengths at which a cut leaves another whole key or value.
	shorter []int

	append func(dst []byte) []byte
	// parse reports whether b is the key or value, and returns the bytes of whatever it is.
	parse func(b []byte) (same bool, again []byte, err error)
}

func laidOut[T any](name string, v T, appendTo func(T, []byte) []byte, parse func([]byte) (T, error), damage, bytes string, shorter ...int) layout {
	return layout{
		name: name, bytes: bytes, damage: damage, shorter: shorter,
		append: func(dst []byte) []byte { return appendTo(v, dst) },
		parse: func(b []byte) (bool, []byte, error) {
			got, err := parse(b)
			if err != nil {
				return false, nil, err
			}
			return reflect.DeepEqual(got, v), appendTo(got, nil), nil
		},
	}
}

func parseKeyAlarm(key []byte) (KeyAlarm, error) {
	alarm, ok := ParseKeyAlarm(key)
	if !ok {
		return alarm, Damaged("key", ErrTruncated)
	}
	return alarm, nil
}

// Fields that several layouts have, and their bytes.
const (
	op      = 0x0a0b0c0d
	opBytes = "\x0a\x0b\x0c\x0d"
	id7     = "\x00\x00\x00\x00\x00\x00\x00\x07"
	time5   = "\x80\x00\x00\x00\x00\x00\x00\x05"
	wBytes  = "\x80\x00\x00\x00\x00\x00\x00\x14" + "\x7f\xff\xff\xff\xff\xff\xff\xf6"
	// globalBytes is the global window.
	globalBytes = "\x80\x20\xc4\x9b\xa0\xbc\xf7\xf8" + "\x7f\xdf\x3b\x64\x5a\x1c\xac\x09"
	keyBytes    = "\x03ab"
	bagBytes    = "\x03\xac\x02" + "\x02\x07\x01\x09\x02" + "\x02xy"
)

var (
	aWindow = window.Window{Start: -10, End: 20}
	aKey    = UserKey{Bytes: []byte("ab")}
	aDigest = UserKey{Bytes: bytes.Repeat([]byte("#"), 32), IsDigest: true}
	aBag    = Bag{Count: 3, Size: 300, Runs: []Run{{7, 1}, {9, 2}}, Tail: []byte("xy")}
)

func layouts() []layout {
	digestBytes := "\x00" + strings.Repeat("#", 32)
	group := func(name string, g Group, bytes string, shorter ...int) layout {
		return laidOut(name, g, func(g Group, dst []byte) []byte { return g.Append(dst, aWindow) },
			func(b []byte) (got Group, err error) {
				got.Init(aWindow, len(g.Trigger))
				err = got.Parse(b, aWindow)
				return got, err
			}, "group", bytes, shorter...)
	}
	plainGroup := Group{Values: aBag, Pending: 3}
	plainGroup.Init(aWindow, 1)
	longKey, inLongKey := strings.Repeat("k", 513), make([]int, 513)
	for i := range inLongKey {
		inLongKey[i] = 26 + i
	}
	cell := func(k CellKey, dst []byte) []byte { return k.Append(dst) }
	waiting := Waiting{Earliest: 5}
	waiting.Add([]byte("x"))
	waiting.Add([]byte("yz"))
	custom, _, _ := element.CustomWindows.CutAny([]byte(time5 + "\x01w"))

	return []layout{
		laidOut("counts", Counts{{1, 5}, {2, 300}}, Counts.Append, ParseCounts, "counts",
			"\x01"+"\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x05"+"\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x01\x2c", 0, 1, 13),
		laidOut("slot", Slot{Position: 3, LastID: 300, Finished: true, Peers: []Peer{{1, 2, 3, 4, 5, false}, {Sent: 128, Congested: true}}},
			Slot.Append, func(b []byte) (Slot, error) { return ParseSlot(b, nil, 2) }, "slot",
			"\x06\xac\x02\x00\x01"+"\x01\x02\x03\x04\x05\x00"+"\x80\x01\x00\x00\x00\x00\x01"),
		laidOut("slot that relays", Slot{Position: 3, LastID: 300, Relays: true, Peers: []Peer{{1, 2, 3, 4, 5, false}, {Congested: true}}},
			Slot.Append, func(b []byte) (Slot, error) { return ParseSlot(b, nil, 2) }, "slot",
			"\x01\x02"+"\x06\xac\x02\x00\x00"+"\x00\x01\x02\x03\x04\x05\x00"+"\x01\x00\x00\x00\x00\x00\x01", 7, 14),
		laidOut("backlogs", Backlogs{
			Stages:  []Backlog{{Step: "a", Stream: "in", Encoding: "e", Sole: true, Watermark: -1, Run: Run{7, 3}, First: 1, Skip: 300, Pins: []uint64{5, 6}}},
			Garbage: []Run{{5, 2}},
		}, Backlogs.Append, ParseBacklogs, "backlog", "\x01"+"\x01a\x02in\x01e\x01\x01"+"\x07\x03\x01\xac\x02"+"\x02\x05\x06"+"\x00\x00"+"\x01\x05\x02"),
		laidOut("elements set aside", Backlogs{Stages: []Backlog{{PausedAfter: 5, Aside: []Aside{{Run: 9, Attempts: 3, Hold: -1, Overtaken: true, Waited: 2}}}}},
			Backlogs.Append, ParseBacklogs, "backlog", "\x01"+"\x00\x00\x00\x00\x00"+"\x00\x00\x00\x00\x00"+"\x05\x01\x09\x06\x01\x01\x04"+"\x00"),
		laidOut("done key", DoneKey{2}, DoneKey.Append, ParseDoneKey, "key", "d\x00\x00\x00\x02"),
		laidOut("final metrics", Metrics{{Kind: metric.Counter, Step: "b"}: {Sum: 1}, {Kind: metric.Gauge, Step: "a"}: {At: -1}},
			Metrics.Append, ParseMetrics, "metrics", "\x02"+"\x03\x01a\x00\x00"+"\x00\x00\x00\x00\x01"+"\x01\x01b\x00\x00"+"\x00\x02\x00\x00\x00"),
		laidOut("part key", PartKey{2, 7}, PartKey.Append, ParsePartKey, "key", "p\x00\x00\x00\x02"+id7),
		laidOut("progress key", ProgressKey{op}, ProgressKey.Append, ParseProgressKey, "key", "w"+opBytes),
		laidOut("marks", Marks{{Time: 5, Ahead: 1, Idle: true}, watermark.Mark{Time: -1}}, Marks.Append, ParseMarks, "watermarks",
			"\x0a\x02\x01"+"\x01\x00\x00", 0, 3),
		laidOut("operator key", OperatorKey{op}, OperatorKey.Append, ParseOperatorKey, "key", "o"+opBytes),
		laidOut("Kafka read", KafkaRead{Vacant: -1, Topics: []*TopicShare{{"in", [16]byte([]byte("0123456789abcdef")), false, []*Partition{nil, {1, 2, 3, true}}}}},
			KafkaRead.Append, func(b []byte) (KafkaRead, error) { return ParseKafkaRead(b, "in") }, "positions", "0123456789abcdef"+"\x01\x02"+"\x00"+"\x01\x02\x04\x06\x01"),
		laidOut("Kafka read of many", KafkaRead{Many: true, Vacant: -1, Topics: []*TopicShare{{"in", [16]byte([]byte("0123456789abcdef")), true, []*Partition{nil, {1, 2, 3, true}}}}},
			KafkaRead.Append, func(b []byte) (KafkaRead, error) { return ParseKafkaRead(b, "") }, "positions", "\x01\x01"+"\x02in0123456789abcdef\x01\x02"+"\x00"+"\x01\x02\x04\x06\x01"),
		laidOut("Kafka read up to a limit", KafkaRead{Many: true, Vacant: -1, Limit: &ReadLimit{Records: 300, Until: 5}},
			KafkaRead.Append, func(b []byte) (KafkaRead, error) { return ParseKafkaRead(b, "") }, "positions", "\x01\x00"+"\xac\x02\x0a", 2),
		laidOut("test stream", TestStream{Played: 1, Clock: 2, Spoken: 6, Heard: 5, Rounds: [2]Round{{7, false}, {8, true}}, Busy: true},
			TestStream.Append, ParseTestStream, "test stream", "\x01\x04\x06\x05"+"\x07\x00\x08\x01"+"\x01"),
		laidOut("chunk key", ChunkKey{7, 258}, ChunkKey.Append, ParseChunkKey, "key", "c"+id7+"\x00\x00\x00\x00\x00\x00\x01\x02"),
		laidOut("bag", aBag, Bag.Append, ParseBag, "values", bagBytes),
		laidOut("keyed bag", KeyedBag{Values: aBag}, KeyedBag.Append, ParseKeyedBag, "values", bagBytes+"\x00"),
		laidOut("keyed bag of a long key", KeyedBag{aBag, 2, []byte("k")}, KeyedBag.Append, ParseKeyedBag, "values", bagBytes+"\x04k", 12),
		laidOut("large key", LargeKey{[]byte("Gx")}, LargeKey.Append, ParseLargeKey, "key", "LGx", 1, 2),
		laidOut("pieces", Pieces(258), Pieces.Append, ParsePieces, "large value", "\x00\x00\x01\x02"),
		laidOut("piece key", PieceKey{[]byte("Gx"), 258}, PieceKey.Append, ParsePieceKey, "key", "lGx\x00\x00\x01\x02", 5, 6),
		laidOut("metric key", MetricKey{Kind: metric.Distribution, Step: "s", Namespace: "ns", Name: "n"}, MetricKey.Append, ParseMetricKey, "metrics",
			"N\x02\x01s\x02ns\x01n"),
		laidOut("metric key of a string set", MetricKey{Kind: metric.StringSet, Step: "s", Namespace: "ns", Name: "n", Member: "tea"},
			MetricKey.Append, ParseMetricKey, "metrics", "N\x04\x01s\x02ns\x01n\x03tea"),
		laidOut("metric value", MetricValue{Count: 1, Sum: -1 << 63, Min: -3, Max: 4, At: 1<<63 - 1}, MetricValue.Append, ParseMetricValue, "metrics",
			"\x02"+"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"+"\x05\x08"+"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
		laidOut("metric value of a trie", MetricValue{Trie: aTrie}, MetricValue.Append, ParseMetricValue, "metrics", noNumbers+trieBytes, len(noNumbers)),
		laidOut("group key", GroupKey{op, aWindow, aKey}, GroupKey.Append, ParseGroupKey, "key", "G"+opBytes+wBytes+keyBytes),
		laidOut("group key with a digest", GroupKey{op, aWindow, aDigest}, GroupKey.Append, ParseGroupKey, "key", "G"+opBytes+wBytes+digestBytes),
		group("group with no option", plainGroup, "\x00"+bagBytes+"\x06\x00\x00\x00"),
		group("group that is on time", Group{OnTime: true, Values: aBag, Time: 19, Hold: watermark.NoHold, Alarm: 8, Trigger: []window.TriggerState{{Seen: 1}}},
			"\x1a"+bagBytes+"\x00\x00\x00\x00"+"\x10"+"\x00\x02\x00"),
		group("group with the other options", Group{
			Ended: true, Values: aBag, Pending: 1, Time: 15, Panes: 3, Settled: 2, Hold: 5, HoldID: 7, Alarm: window.MaxTime,
			Trigger: []window.TriggerState{{Finished: true}, {Seen: 2, Due: 3}}, Custom: []byte("w"), Key: []byte(longKey),
		}, "\x35"+bagBytes+"\x02\x08\x06\x04"+"\x0a\x07"+"\x01\x00\x00\x00\x04\x06"+"\x01w"+longKey, inLongKey...),
		laidOut("alarm key", AlarmKey{5, GroupKey{op, aWindow, aKey}}, AlarmKey.Append, ParseAlarmKey, "key", "T"+opBytes+time5+wBytes+keyBytes),
		laidOut("sessions key", SessionsKey{op, aKey}, SessionsKey.Append, ParseSessionsKey, "key", "a"+opBytes+keyBytes),
		laidOut("sessions", Sessions{2, -11, []window.Window{aWindow}}, Sessions.Append, ParseSessions, "sessions", "\x04\x15"+wBytes, 2),
		laidOut("merging windows", MergingWindows{custom, custom},
			func(l MergingWindows, dst []byte) []byte { return l.Append(dst, element.CustomWindows) },
			func(b []byte) (MergingWindows, error) { return ParseMergingWindows(b, element.CustomWindows) }, "windows", time5+"\x01w"+time5+"\x01w", 0, 10),
		laidOut("older session key", OlderSessionKey{SessionsKey{op, aKey}, aWindow}, OlderSessionKey.Append, ParseOlderSessionKey, "key",
			"A"+opBytes+keyBytes+wBytes),
		laidOut("cell in the global window", CellKey{Operator: op, Window: window.Global, Key: aKey, State: "n"}, cell, ParseCellKey, "key",
			"u"+opBytes+keyBytes+"\x01n"),
		laidOut("cell in a window", CellKey{Operator: op, Window: aWindow, Key: aKey, State: "n"}, cell, ParseCellKey, "key",
			"U"+opBytes+wBytes+keyBytes+"\x01n"),
		laidOut("entry in the global window", CellKey{op, window.Global, aKey, "n", true, aDigest}, cell, ParseCellKey, "key",
			"U"+opBytes+globalBytes+keyBytes+"\x01n"+digestBytes, 26),
		laidOut("sort key", SortKey(-2), SortKey.Append, ParseSortKey, "sort key", "\x7f\xff\xff\xff\xff\xff\xff\xfe"),
		laidOut("key of an event-time timer", TimerKey{op, EventTime, TimerPlace{5, 7}}, TimerKey.Append, ParseTimerKey, "key", "T"+opBytes+"e"+time5+id7),
		laidOut("key of a processing-time timer", TimerKey{op, ProcessingTime, TimerPlace{5, 7}}, TimerKey.Append, ParseTimerKey, "key", "T"+opBytes+"p"+time5+id7),
		laidOut("key of a step's alarm", KeyAlarm{op, 5, []byte("\x01a")}, KeyAlarm.Append, parseKeyAlarm, "key", "T"+opBytes+"e"+time5+"k\x01a", 15, 16),
		laidOut("timer", Timer{"fam", []byte("xy")}, Timer.Append, ParseTimer, "timer", "\x03famxy", 4, 5),
		laidOut("timer name", TimerNameKey{op, aWindow, aKey, "fam", UserKey{Bytes: []byte("t")}},
			func(k TimerNameKey, dst []byte) []byte { return k.Append(dst) }, ParseTimerNameKey, "key", "t"+opBytes+wBytes+keyBytes+"\x03fam\x02t"),
		laidOut("timer place", TimerPlace{5, 7}, TimerPlace.Append, ParseTimerPlace, "timer", time5+id7),
		laidOut("side key", SideKey{Operator: op, Window: aWindow}, SideKey.Append, ParseSideKey, "key", "V"+opBytes+wBytes),
		laidOut("side key by key", SideKey{op, aWindow, true, aKey}, SideKey.Append, ParseSideKey, "key", "V"+opBytes+wBytes+keyBytes, 21),
		laidOut("waiting key", WaitingKey{op, aWindow, 7}, WaitingKey.Append, ParseWaitingKey, "key", "Q"+opBytes+wBytes+id7),
		laidOut("waiting", waiting, Waiting.Append, parseAllWaiting, "waiting elements", time5+"\x01x\x02yz", 8, 10),
		laidOut("restriction key", RestrictionKey{op, 5, 7, false}, RestrictionKey.Append, ParseRestrictionKey, "restriction", "R"+opBytes+time5+id7),
		laidOut("truncated restriction key", RestrictionKey{op, 5, 7, true}, RestrictionKey.Append, ParseRestrictionKey, "restriction", "R"+opBytes+time5+id7+"\x01", 21),
		laidOut("restriction", Restriction{5, []byte("xy")}, Restriction.Append, ParseRestriction, "restriction", time5+"xy", 8, 9),
		laidOut("hold key", HoldKey{op, 5, 7}, HoldKey.Append, ParseHoldKey, "key", "H"+opBytes+time5+id7),
	}
}

// parseAllWaiting builds a batch again from its elements.
func parseAllWaiting(b []byte) (Waiting, error) {
	rest, err := ParseWaiting(b)
	all := Waiting{Earliest: rest.Earliest}
	for err == nil && !rest.Empty() {
		var elem []byte
		elem, rest, err = rest.Cut()
		all.Add(elem)
	}
	return all, err
}

func TestEveryKeyAndValueHasItsBytesAndReadsBack(t *testing.T) {
	for _, l := range layouts() {
		if got := string(l.append(nil)); got != l.bytes {
			t.Errorf("%s is stored as %q, want %q", l.name, got, l.bytes)
		}
		if got := string(l.append([]byte("before"))); got != "before"+l.bytes {
			t.Errorf("%s is appended as %q", l.name, got)
		}
		if same, again, err := l.parse([]byte(l.bytes)); !same {
			t.Errorf("%s reads back as that of %q (%v)", l.name, again, err)
		}
	}
}

func TestAKeyOrValueThatIsCutShortIsNamedAsDamaged(t *testing.T) {
	for _, l := range layouts() {
		for n := range len(l.bytes) {
			_, _, err := l.parse([]byte(l.bytes)[:n])
			switch whole := slices.Contains(l.shorter, n); {
			case whole && err != nil:
				t.Errorf("the first %d bytes of %s: %v", n, l.name, err)
			case !whole && (err == nil || !strings.HasPrefix(err.Error(), "the stored "+l.damage+" cannot be read: ")):
				t.Errorf("the first %d bytes of %s give the error %v", n, l.name, err)
			}
		}
	}
}

func TestAKeyOfAnotherSpaceIsRefused(t *testing.T) {
	for _, l := range layouts() {
		if l.damage != "key" && !strings.HasPrefix(l.name, "metric key") && l.name != "restriction key" {
			continue
		}
		if _, _, err := l.parse([]byte("z" + l.bytes[1:])); !errors.Is(err, ErrTruncated) {
			t.Errorf("%s in the space z gives the error %v", l.name, err)
		}
	}
}

func TestAFieldOutOfRangeIsRefused(t *testing.T) {
	_, offset := ParseKafkaRead([]byte("0123456789abcdef\x00\x01"+"\x01\x01\x00\x00\x00"), "in")
	_, event := ParseTestStream([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01" + strings.Repeat("\x00", 8)))
	_, domain := ParseTimerKey([]byte("T" + opBytes + "x" + time5 + id7))
	_, runs := ParseBag([]byte("\x01\x01\xff\xff\xff\xff\x0f\x00"))
	for name, err := range map[string]error{"a negative offset": offset, "a negative event": event, "an unknown time domain": domain, "too many runs": runs} {
		if !errors.Is(err, ErrTruncated) {
			t.Errorf("%s gives the error %v", name, err)
		}
	}
}

func TestAppendingToABufferWithRoomAllocatesNothing(t *testing.T) {
	buffer := make([]byte, 0, 1000)
	for _, l := range layouts() {
		if l.name == "final metrics" { // They are sorted first, once in a job.
			continue
		}
		if n := testing.AllocsPerRun(5, func() { l.append(buffer) }); n > 0 {
			t.Errorf("%s takes %v allocations", l.name, n)
		}
	}
}

func TestTheKeysOfTheManifestAndTheSlotAreTheirSpaces(t *testing.T) {
	if manifest, slot := string(ManifestKey()), string(SlotKey()); manifest != "m" || slot != "s" {
		t.Errorf("they are %q and %q", manifest, slot)
	}
}

const noNumbers, trieBytes = "\x00\x00\x00\x00\x00", "\x02" + "\x00\x02\x01a\x01b" + "\x01\x01\x01c"

var aTrie = metric.NewTrie(metric.Path{Segments: []string{"a", "b"}}, metric.Path{Segments: []string{"c"}, Truncated: true})

func TestTriesFollowAllThatTheFirstReleaseReadsOfMetrics(t *testing.T) {
	const released = "\x02" + "\x05\x00\x00\x00" + noNumbers + "\x01\x01s\x00\x00" + noNumbers
	for stored, trie := range map[string]*metric.Trie{released + trieBytes: aTrie, released: nil} {
		want := Metrics{{Kind: metric.BoundedTrie}: {Trie: trie}, {Kind: metric.Counter, Step: "s"}: {}}
		if got, err := ParseMetrics([]byte(stored)); err != nil || !reflect.DeepEqual(got, want) || string(want.Append(nil)) != stored {
			t.Errorf("%q is read as %v (%v), and written as %q", stored, got, err, want.Append(nil))
		}
	}
}
