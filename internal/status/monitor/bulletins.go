package monitor

import (
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/wire"
)

// This file is what a process tells the others, and what it keeps of what they tell it.

const (
	// silencePatience is how much later than twice its usual pause a process may speak.
	silencePatience = 2 * time.Second
	// remembered is for how long a process that has failed or gone silent is still shown.
	remembered = 5 * time.Minute
)

// others is the other processes of the application.
type others struct {
	copies map[string]*otherCopy
	// deaf says why none can be heard.
	deaf string
	// listenedFrom is since when this process could have heard them.
	listenedFrom time.Time
	// echoAt is when it last heard its own news, and so would have heard theirs.
	echoAt time.Time
}

type otherCopy struct {
	wire.CopyNews
	heardAt time.Time
}

func (c *otherCopy) failed() bool { return c.Phase == string(Failed) }

func (c *otherCopy) overdue(since, now time.Time) bool {
	return now.Sub(since) > 2*time.Duration(c.Next)*time.Millisecond+silencePatience
}

// live reports whether what the process has last said still holds.
func (c *otherCopy) live(now time.Time) bool { return !c.failed() && !c.overdue(c.heardAt, now) }

func (o *others) forget(now time.Time) {
	maps.DeleteFunc(o.copies, func(_ string, c *otherCopy) bool { return now.Sub(c.heardAt) > remembered })
}

// Found reports the id of the application's state topic, and its number of slots.
func (m *Monitor) Found(stateTopic string, slots int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stateTopic = stateTopic
	m.setSlotCount(slots)
}

// setSlotCount drops the figures from before a rescale, which has added some slots' counts to those of others.
func (r *run) setSlotCount(slots int) {
	if slots != r.slotCount {
		r.slotCount, r.kafka.survey = slots, nil
		clear(r.figures)
	}
}

// Sharing reports why bulletins cannot be exchanged, or nil when that begins. Some may have been lost before.
func (m *Monitor) Sharing(obstacle error, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if obstacle != nil {
		m.others.deaf = cutText(obstacle.Error())
		return
	}
	m.others.deaf, m.others.listenedFrom = "", now
	m.repeatNews()
}

func (r *run) repeatNews() {
	for _, s := range r.local {
		if s.figures != nil {
			s.figures.unsent = true
		}
	}
	for i := range r.steps {
		r.steps[i].recent.unsent = len(r.steps[i].recent.own) > 0
	}
}

func (r *run) bulletin() wire.Bulletin { return wire.Bulletin{State: r.stateTopic, From: r.id} }

// TakeNews returns the slots and the failures that have changed since the last call.
func (m *Monitor) TakeNews() (all []wire.Bulletin) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for slot, f := range m.figures {
		if f.unsent {
			b := m.bulletin()
			b.Slot, f.unsent = m.slotNews(slot, f), false
			all = append(all, b)
		}
	}
	for i := range m.steps {
		if step := &m.steps[i]; step.recent.unsent {
			b := m.bulletin()
			b.Failures, step.recent.unsent = &wire.FailureNews{Step: step.Name, Recent: step.recent.own}, false
			all = append(all, b)
		}
	}
	return all
}

func (r *run) slotNews(slot int, f *figures) *wire.SlotNews {
	news := &wire.SlotNews{
		Slot: slot, Slots: r.slotCount, Offset: f.offset, LastCommit: f.lastCommit, Paused: f.Paused, Operators: f.Operators, Steps: map[string]wire.StepTotals{},
	}
	for i := range f.steps {
		if t := f.steps[i].totals(); t != (wire.StepTotals{}) {
			news.Steps[r.steps[i].Name] = t
		}
	}
	return news
}

// OwnNews returns what the process is doing, with the promise of more after next.
func (m *Monitor) OwnNews(next time.Duration) wire.Bulletin {
	m.mu.Lock()
	defer m.mu.Unlock()
	b, news := m.bulletin(), m.ownNews()
	b.Copy, news.Next = &news, next.Milliseconds()
	return b
}

func (r *run) ownNews() wire.CopyNews {
	news := wire.CopyNews{Name: r.Self, Phase: string(r.phase()), Error: cutText(r.failure), Aborts: r.aborts, LastAbort: r.lastAbort}
	for _, slot := range slices.Sorted(maps.Keys(r.local)) {
		s := r.local[slot]
		owned := wire.OwnedSlot{Slot: slot}
		if s.figures == nil {
			owned = wire.OwnedSlot{Slot: slot, Restoring: true, Restored: s.restored, ToRestore: s.toRestore}
		}
		news.Owned = append(news.Owned, owned)
		if call, isLong := r.longCallOf(s); isLong {
			news.Calls = append(news.Calls, call)
		}
	}
	if r.ended == "" {
		news.Followed, news.Migration, news.Rate, news.Rates = r.followed, r.migration, r.entered, r.rates()
	}
	return news
}

// Hear takes a bulletin of any process. at is when it came, or was written if that was before this process listened.
func (m *Monitor) Hear(b wire.Bulletin, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case b.State != m.stateTopic || m.ended != "":
	case b.From == m.id:
		m.others.echoAt = at
	case b.Copy != nil && (b.Copy.Phase == string(Stopped) || b.Copy.Phase == string(Finished)):
		delete(m.others.copies, b.From)
	case b.Copy != nil:
		m.others.copies[b.From] = &otherCopy{*b.Copy, at}
	case b.Slot != nil:
		m.hearOfSlot(b.Slot)
	case b.Failures != nil && m.byName[b.Failures.Step] != nil:
		m.byName[b.Failures.Step].recent.hear(b.From, b.Failures.Recent)
	}
}

// hearOfSlot ignores an owner that has been overtaken, as one is that wakes up from a pause.
func (r *run) hearOfSlot(news *wire.SlotNews) {
	known, here := r.figures[news.Slot], r.local[news.Slot]
	if news.Slots != r.slotCount || news.Slot < 0 || news.Slot >= r.slotCount || known != nil && known.offset > news.Offset || here != nil && here.figures != nil {
		return
	}
	f := &figures{Place: Place{r.inPlanOrder(news.Operators), news.Paused}, offset: news.Offset, lastCommit: news.LastCommit, steps: make([]counts, len(r.steps))}
	if known != nil {
		f.lastCommit = max(f.lastCommit, known.lastCommit)
	}
	for name, totals := range news.Steps {
		if step := r.byName[name]; step != nil {
			f.steps[step.Index].StepTotals = totals
		}
	}
	r.figures[news.Slot] = f
}

// inPlanOrder returns nil if an operator is missing, as it may be while a deploy changes the stateless steps.
func (r *run) inPlanOrder(operators []wire.Progress) []wire.Progress {
	byName := map[string]wire.Progress{}
	for _, at := range operators {
		byName[at.Name] = at
	}
	all := make([]wire.Progress, len(r.Plan.Ops))
	for i, op := range r.Plan.Ops {
		at, known := byName[op.Name]
		if !known {
			return nil
		}
		all[i] = at
	}
	return all
}
