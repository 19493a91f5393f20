package migrate

import (
	"cmp"

	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/wire"
)

// fateOf returns that of a state or a timer family, which may well be to stay as it is.
func (op *operator) fateOf(kind, name string) cellFate {
	if len(op.cells) > 0 {
		if fate, changes := op.cells[kind+name]; changes {
			return fate
		}
	}
	return cellFate{name: name}
}

func (r *rewrite) cell(op *operator, key, value []byte, to int) error {
	k, keyErr := wire.ParseCellKey(key)
	b, err := wire.ParseKeyedBag(value)
	if err = cmp.Or(keyErr, err); err != nil {
		return err
	}
	fate := op.fateOf(stateCell, k.State)
	switch {
	case fate.name == "":
		return r.erase(op, key, value)
	case to != byOwnRule:
	case !k.Key.IsDigest || !r.mixes:
		to = r.slotOf(op.to, k.Key.Bytes)
	case b.Pane != 0:
		to = r.slotOfHash(uint64(b.Pane))
	default:
		return refuse("the step %q has state under a key of more than 512 bytes, of which an earlier release has kept only a digest, so its new slot is unknown: "+
			"keep %d slots until that state has expired or been written again", op.name, len(r.old))
	}
	if op.tree != nil {
		return r.tree(op, k, b, to)
	}
	if fate.values == nil && fate.name == k.State && r.stays(op, to) {
		return nil
	}
	if b.Values, err = r.moveBag(b.Values, fate.values, to); err != nil {
		return err
	}
	k.Operator, k.State = op.to.ID, fate.name
	r.key, r.value = k.Append(r.key[:0]), b.Append(r.value[:0])
	r.move(key, to, r.key, r.value)
	return nil
}

func (r *rewrite) keyAlarm(op *operator, key []byte, alarm wire.KeyAlarm, to int) {
	if to == byOwnRule {
		to = r.slotOf(op.to, alarm.Key)
	}
	switch {
	case op.fateOf(timerCell, wire.KeyAlarmFamily).name != wire.KeyAlarmFamily:
		r.remove(key)
	case !r.stays(op, to):
		alarm.Operator = op.to.ID
		r.move(key, to, alarm.Append(nil), nil)
	}
}

// timer moves one with its name and its hold. A queue is read in its order, so timers of the same time keep theirs.
func (r *rewrite) timer(op *operator, key, value []byte, to int) error {
	if alarm, ok := wire.ParseKeyAlarm(key); ok {
		r.keyAlarm(op, key, alarm, to)
		return nil
	}
	old, keyErr := wire.ParseTimerKey(key)
	encoded, err := wire.ParseTimer(value)
	t := stored.Timer{Encoded: encoded, Domain: old.Domain}
	if err = cmp.Or(keyErr, err); err == nil {
		t.Timer, err = op.stream.windows.ParseTimer(op.stream.coder.Parts[0], encoded.Data)
	}
	if err != nil {
		return wire.Damaged("timer", err)
	}
	if to == byOwnRule {
		to = r.slotOf(op.to, t.Key)
	}
	family := op.fateOf(timerCell, encoded.Family).name
	if family == encoded.Family && r.stays(op, to) {
		return nil
	}
	name := wire.TimerNameKey{Operator: op.id, Window: t.Window, Key: wire.UserKey{Bytes: t.Key}, Family: encoded.Family, Tag: wire.UserKey{Bytes: t.Tag}}
	hold, holds := wire.HoldOf(op.id, t.OwnHold(), old.Place.ID), t.OwnHold() != watermark.NoHold
	r.remove(key)
	r.remove(name.Append(nil))
	if family == "" {
		if holds {
			r.remove(hold.Append(nil))
		}
		return nil
	}
	place := wire.TimerPlace{Due: old.Place.Due, ID: r.slots[to].ids.Next()}
	name.Operator, name.Family, encoded.Family = op.to.ID, family, family
	r.put(to, wire.TimerKey{Operator: op.to.ID, Domain: old.Domain, Place: place}.Append(nil), encoded.Append(nil))
	r.put(to, name.Append(nil), place.Append(nil))
	if holds {
		r.moveHold(op, hold, to, place.ID)
	}
	return nil
}
