package fnapi

import (
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
)

// setExpiryTimers adds the timers behind a DoFn's OnWindowExpiration. An SDK only
// declares their family: the runner must set one for every key and window that it has seen.
func (r *run) setExpiryTimers() error {
	keyed, in := r.stage.Keyed, r.stage.Input
	if keyed == nil || keyed.OnExpiry == "" {
		return nil
	}
	if err := r.expireAfter(r.result.Timers); err != nil {
		return err
	}
	seen := map[string]bool{}
	for rest := r.bundle.Data; len(rest) > 0; {
		var err error
		if _, rest, err = in.Windows.Cut(rest, in.Coder, &r.outputs.parsed); err != nil {
			return err
		}
		key, _, err := keyed.TimerKey.Split(r.outputs.parsed.Body)
		if err != nil {
			return err
		}
		// A stateful stage gets each element in one window.
		if set, _ := r.expiryTimer(key, r.outputs.parsed.Window(0)); !seen[string(set.Data)] {
			seen[string(set.Data)], r.result.Timers = true, append(r.result.Timers, set)
		}
	}
	return nil
}

// expireAfter keeps the expiry behind the user's timers for the same moment. Those of one moment fire in the order of their setting.
func (r *run) expireAfter(timers []bundle.Timer) error {
	keyed, in := r.stage.Keyed, r.stage.Input
	for _, encoded := range timers {
		t, err := in.Windows.ParseTimer(keyed.TimerKey, encoded.Data)
		if err != nil {
			return err
		}
		if t.Clear || keyed.Families[encoded.Family] || t.Fire != in.Windowing.Expiry(t.Window) {
			continue
		}
		w, _, err := in.Windows.CutAny(encoded.Data[len(t.Key)+len(t.Tag)+element.CountSize:])
		if err != nil {
			return err
		}
		set, cancel := r.expiryTimer(t.Key, w)
		r.result.Timers = append(r.result.Timers, cancel, set)
	}
	return nil
}

// expiryTimer holds the watermark at the window's last timestamp, which is what its outputs get.
func (r *run) expiryTimer(key []byte, w element.Window) (set, cancel bundle.Timer) {
	const noTag, isSet, isCleared, noFiring = 0, 0, 1, 0x0f
	family, in := r.stage.Keyed.OnExpiry, r.stage.Input
	name := slices.Clip(in.Windows.AppendAny(element.AppendCount(append(slices.Clip(key), noTag), 1), w))
	timed := element.AppendTime(element.AppendTime(append(name, isSet), in.Windowing.Expiry(w.Window)), w.Last())
	return bundle.Timer{Family: family, Data: append(timed, noFiring)}, bundle.Timer{Family: family, Data: append(name, isCleared)}
}
