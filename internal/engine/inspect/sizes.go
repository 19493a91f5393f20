// Package inspect shows what an application has stored: how much for each step, and what for one key.
// Like package migrate it is pure, and knows the program by its manifests alone.
package inspect

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// Size counts entries, and the bytes of their keys and values.
type Size struct{ Entries, Bytes int64 }

func (s *Size) add(other Size) { s.Entries, s.Bytes = s.Entries+other.Entries, s.Bytes+other.Bytes }

// StepSize is what one step has stored in all slots.
type StepSize struct {
	Step, Kind string
	Size
	// Keyed is set if the step keeps state by key. Keys counts those that have any, and is only a lower bound if MoreKeys is set.
	Keyed, MoreKeys bool
	Keys            int64
	// Grouping is set if it has Groups, one for each key and window. Any other keyed step has Timers.
	Grouping       bool
	Groups, Timers int64
}

// Sizes is what an application has stored.
type Sizes struct {
	// Steps has the largest first.
	Steps []StepSize
	// Total also has what is no step's, such as manifests and metrics.
	Total Size
}

// mostKeys is how many are told apart in one slot, which takes some 40 MB.
const mostKeys = 2 << 20

// Measure reads all of an application's slots.
func Measure(source migrate.Source, slots int) (Sizes, error) {
	m := &measure{steps: map[string]*StepSize{}, room: mostKeys}
	for slot := range slots {
		if err := source.Read(slot, m.slot); err != nil {
			return Sizes{}, fmt.Errorf("slot %d: %w", slot, err)
		}
	}
	sizes := Sizes{Total: m.total}
	for _, name := range slices.Sorted(maps.Keys(m.steps)) {
		sizes.Steps = append(sizes.Steps, *m.steps[name])
	}
	slices.SortStableFunc(sizes.Steps, func(a, b StepSize) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return sizes, nil
}

type measure struct {
	steps map[string]*StepSize
	total Size
	// room is how many more keys of the slot may be remembered.
	room int
}

// measured is an operator in one slot.
type measured struct {
	*StepSize
	wire.Step
	// keys has their hashes. It is nil unless they are counted.
	keys map[uint64]struct{}
	// everywhere is set if each slot has the same keys.
	everywhere bool
}

func (m *measure) step(name string) *StepSize {
	if m.steps[name] == nil {
		m.steps[name] = &StepSize{Step: name, Kind: "stage"}
	}
	return m.steps[name]
}

func (m *measure) slot(store migrate.Store) error {
	entries, err := migrate.OpenEntries(store)
	if err != nil {
		return err
	}
	manifest, found, err := entries.Manifest()
	if !found {
		return err
	}
	operators := map[uint32]*measured{}
	for name, step := range manifest.Steps {
		op := &measured{StepSize: m.step(migrate.StepOf(name)), Step: step}
		if _, itself := manifest.Steps[op.StepSize.Step]; name == op.StepSize.Step || !itself && step.IsShuffle() {
			op.StepSize.Kind = kindOf(step)
		}
		if isKeyed(name, step) {
			_, op.everywhere = manifest.Steps[name+" (broadcast)"]
			op.Keyed, op.Grouping, op.keys = true, step.IsGrouping(), map[uint64]struct{}{}
		}
		operators[migrate.IDOf(name)] = op
	}
	m.room = mostKeys
	err = entries.Each(func(key, value []byte) error { return m.entry(entries, operators, key, value) })
	for _, op := range operators {
		if op.everywhere {
			op.Keys = max(op.Keys, int64(len(op.keys)))
		} else {
			op.Keys += int64(len(op.keys))
		}
	}
	return err
}

// isKeyed leaves out the groupings that gather a side input.
func isKeyed(operator string, step wire.Step) bool {
	return (step.IsGrouping() || step.IsStatefulDoFn()) && migrate.StepOf(operator) == operator
}

// kindOf prefers the composer's word.
func kindOf(step wire.Step) string {
	switch {
	case step.Cells[accumulatorCell] != "":
		return "aggregate"
	case step.IsTable():
		return "table"
	case step.IsRead():
		return "Kafka read"
	}
	return cmp.Or(step.Cells[kindCell], step.Kind)
}

func (m *measure) entry(entries migrate.Entries, operators map[uint32]*measured, key, value []byte) error {
	own, space := Size{1, int64(len(key) + len(value))}, wire.Space(key[0])
	if space == wire.SpaceLarge || space == wire.SpaceLargePart { // Their value has been given whole.
		return nil
	}
	m.total.add(own)
	id, isOperators := wire.OperatorOf(key)
	switch space {
	case wire.SpaceBacklogs:
		return m.backlogs(entries, value)
	case wire.SpaceProgress, wire.SpaceOperator:
		r := wire.NewReader(key[1:])
		id, isOperators = r.Uint32(), true
	default:
	}
	op := operators[id]
	if !isOperators || op == nil {
		return nil
	}
	op.add(own)
	values, userKey, err := op.parse(key, value)
	op.add(chunksOf(values))
	if userKey != nil && op.keys != nil {
		m.countKey(op, xxhash.Sum64(userKey))
	}
	return err
}

func (m *measure) countKey(op *measured, hash uint64) {
	if _, known := op.keys[hash]; known {
		return
	}
	if m.room == 0 {
		op.MoreKeys = true
		return
	}
	op.keys[hash] = struct{}{}
	m.room--
}

// parse counts a group or a timer, and returns the bag and the user's key of an entry that has them.
func (op *measured) parse(key, value []byte) (values wire.Bag, userKey []byte, err error) {
	var keyErr error
	switch wire.Space(key[0]) {
	case wire.SpaceGroup:
		var k wire.GroupKey
		k, keyErr = wire.ParseGroupKey(key)
		values, err = wire.ParseGroupValues(value)
		op.Groups, userKey = op.Groups+1, k.Key.Bytes
	case wire.SpaceGlobalUser, wire.SpaceUser:
		var k wire.CellKey
		k, keyErr = wire.ParseCellKey(key)
		values, err = wire.ParseBag(value)
		userKey = k.Key.Bytes
	case wire.SpaceTimerName:
		var k wire.TimerNameKey
		k, keyErr = wire.ParseTimerNameKey(key)
		op.Timers, userKey = op.Timers+1, k.Key.Bytes
	case wire.SpaceTimer:
		if alarm, ok := wire.ParseKeyAlarm(key); ok && op.IsStatefulDoFn() {
			op.Timers, userKey = op.Timers+1, alarm.Key
		}
	case wire.SpaceSide:
		values, err = wire.ParseBag(value)
	case wire.SpaceWaiting:
		userKey = op.keyOfSorted(value)
	default:
	}
	return values, userKey, cmp.Or(keyErr, err)
}

// keyOfSorted returns the key of an element that waits for its turn, as a state key would have it. It is nil if that cannot be read.
func (op *measured) keyOfSorted(value []byte) []byte {
	var e element.Windowed
	waiting, err := wire.ParseWaiting(value)
	elem, _, cutErr := waiting.Cut()
	if !op.IsStatefulDoFn() || cmp.Or(err, cutErr, migrate.WindowsOf(op.Step).Parse(elem, &e)) != nil {
		return nil
	}
	keys, _ := pairOf(op.Step)
	key, _, err := keys.Cut(e.Body)
	if err != nil {
		return nil
	}
	if wire.LongKey(key) != nil {
		digest := sha256.Sum256(key)
		return digest[:]
	}
	return key
}

var chunkKeySize = int64(len(wire.ChunkKey{}.Append(nil)))

// chunksOf is the size of those that a bag owns. Their own keys do not say whose they are.
func chunksOf(b wire.Bag) (s Size) {
	for _, run := range b.Runs {
		s.Entries += int64(run.Chunks)
	}
	if s.Entries > 0 {
		s.Bytes = s.Entries*chunkKeySize + b.Size - int64(len(b.Tail))
	}
	return s
}

func (m *measure) backlogs(entries migrate.Entries, value []byte) error {
	backlogs, err := wire.ParseBacklogs(value)
	if err != nil {
		return err
	}
	for _, b := range backlogs.Stages {
		count := func(k wire.ChunkKey) {
			chunk, needErr := entries.Need(k.Append(nil), "backlog")
			m.step(b.Step).add(Size{1, chunkKeySize + int64(len(chunk))})
			err = cmp.Or(err, needErr)
		}
		for i := b.First; i < b.Run.Chunks && err == nil; i++ {
			count(wire.ChunkKey{Run: b.Run.ID, Index: i})
		}
		for _, aside := range b.Aside {
			count(wire.ChunkKey{Run: aside.Run})
		}
	}
	return err
}
