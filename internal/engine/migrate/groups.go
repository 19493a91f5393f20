package migrate

import (
	"cmp"
	"errors"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func parseGroup(op *operator, k wire.GroupKey, value []byte) (g wire.Group, err error) {
	g.Init(k.Window, op.to.Inputs[0].Windowing.Trigger.Size())
	g.Key = k.Key.Or(nil) // A long key comes with the value.
	return g, g.Parse(value, k.Window)
}

func (r *rewrite) group(op *operator, key, value []byte) error {
	old, err := wire.ParseGroupKey(key)
	if err != nil {
		return err
	}
	g, err := parseGroup(op, old, value)
	to := r.slotOf(op.to, g.Key)
	if err != nil || op.values == nil && r.stays(op, to) {
		return err
	}
	if g.Panes > 0 && op.to.ID != op.id && r.target.tagsPanes {
		return refuse("the grouping %q has fired panes, which a side input may know by its name: keep that name", op.name)
	}
	if g.Values, err = r.moveBag(g.Values, op.values, to); err != nil {
		return err
	}
	k := wire.GroupKey{Operator: op.to.ID, Window: old.Window, Key: old.Key}
	if g.Hold != watermark.NoHold && !r.stays(op, to) {
		id := r.slots[to].ids.Next()
		r.moveHold(op, wire.HoldOf(op.id, g.Hold, g.HoldID), to, id)
		g.HoldID = id
	}
	if g.Alarm != window.MaxTime && !r.stays(op, to) {
		r.move(wire.AlarmKey{Due: g.Alarm, Group: old}.Append(nil), to, wire.AlarmKey{Due: g.Alarm, Group: k}.Append(nil), nil)
	}
	r.key, r.value = k.Append(r.key[:0]), g.Append(r.value[:0], k.Window)
	r.move(key, to, r.key, r.value)
	return nil
}

// sessions moves the list of a key's windows, or one for which that had no room.
func (r *rewrite) sessions(op *operator, key, value []byte) (err error) {
	var k wire.OlderSessionKey
	listed := wire.Space(key[0]) == wire.SpaceSessions
	if listed {
		k.Of, err = wire.ParseSessionsKey(key)
	} else {
		k, err = wire.ParseOlderSessionKey(key)
	}
	userKey := k.Of.Key.Bytes
	if err == nil && k.Of.Key.IsDigest && r.mixes {
		if listed {
			k.Window, err = r.anyWindow(op, k.Of, value)
		}
		if err == nil {
			userKey, err = r.longKey(op, wire.GroupKey{Operator: op.id, Window: k.Window, Key: k.Of.Key})
		}
	}
	to := r.slotOf(op.to, userKey)
	if err != nil || r.stays(op, to) {
		return err
	}
	if k.Of.Operator = op.to.ID; listed {
		r.move(key, to, k.Of.Append(nil), value)
	} else {
		r.move(key, to, k.Append(nil), value)
	}
	return nil
}

// anyWindow finds one in which a key has a group.
func (r *rewrite) anyWindow(op *operator, k wire.SessionsKey, value []byte) (w window.Window, err error) {
	if op.to.Spec.(*plan.GroupByKey).MergeWindows != nil {
		list, err := wire.ParseMergingWindows(value, op.stream.windows)
		if len(list) > 0 {
			return list[0].Window, err
		}
		return w, cmp.Or(err, errNoSession)
	}
	list, err := wire.ParseSessions(value)
	if err != nil {
		return w, err
	} else if len(list.Windows) > 0 {
		return list.Windows[0], nil
	}
	err = errNoSession
	lo, hi := k.Older().From(window.MinTime)
	scanErr := r.in.Scan(lo, hi, func(key, _ []byte) bool {
		var older wire.OlderSessionKey
		older, err = wire.ParseOlderSessionKey(key)
		w = older.Window
		return false
	})
	return w, cmp.Or(scanErr, err)
}

var errNoSession = wire.Damaged("sessions", errors.New("a key has none"))

// longKey finds a user's key of which a state key has only the digest.
func (r *rewrite) longKey(op *operator, k wire.GroupKey) ([]byte, error) {
	value, err := r.in.need(k.Append(nil), "sessions")
	if err != nil {
		return nil, err
	}
	g, err := parseGroup(op, k, value)
	return g.Key, err
}
