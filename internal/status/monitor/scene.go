package monitor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// scene is the application at one moment: all that the process has made, heard and surveyed, less what has become too old.
type scene struct {
	*run
	now time.Time
	// survey is nil if there is no recent one, and noSurvey then says why.
	survey   *Survey
	noSurvey string

	// copies starts with this process. live has those whose news still hold.
	copies []Copy
	live   []*wire.CopyNews
	calls  []Call
	slots  []Slot
	// places has the operators of each slot, or nil where they are not known.
	places  [][]wire.Progress
	sources []SurveyedSource
	// partitions has those of each source that has been asked about.
	partitions map[*plan.Op][]partition
}

func (r *run) sceneAt(now time.Time) *scene {
	if r.ended != "" {
		now = r.endedAt
	}
	s := &scene{run: r, now: now, slots: make([]Slot, r.slotCount), places: make([][]wire.Progress, r.slotCount), partitions: map[*plan.Op][]partition{}}
	s.survey, s.noSurvey = r.kafka.current(now)
	for i := range s.slots {
		s.slots[i] = s.surveyed(i)
	}
	// A later claim to a slot replaces an earlier one, and the process's own replaces any.
	heard := slices.SortedFunc(maps.Values(r.others.copies), func(a, b *otherCopy) int { return a.heardAt.Compare(b.heardAt) })
	for _, c := range heard {
		s.addOther(c)
	}
	slices.SortStableFunc(s.copies, func(a, b Copy) int { return cmp.Compare(a.Name, b.Name) })
	own := r.ownNews()
	s.copies = slices.Insert(s.copies, 0, copyOf(&own, now))
	s.copies[0].Local, s.copies[0].Stuck = true, len(own.Calls) > 0
	s.addLive(&own, true)
	s.calls = slices.DeleteFunc(s.calls, func(c Call) bool { return s.slots[c.Slot].Owner != c.Copy })
	slices.SortStableFunc(s.calls, func(a, b Call) int { return cmp.Compare(a.Slot, b.Slot) })
	for i := range s.slots {
		s.addFigures(i)
	}
	s.findSources()
	return s
}

// surveyed describes a slot as far as Kafka knows it. That a process owns it does not show that it runs.
func (s *scene) surveyed(i int) Slot {
	slot := Slot{State: Unknown, Watermark: Watermark{State: "unknown"}}
	if s.survey == nil || i >= len(s.survey.Slots) {
		return slot
	}
	known := s.survey.Slots[i]
	slot.Owner, slot.LastCommit, slot.InboxLag = known.Owner, int64(known.Report.Time), known.InboxLag
	if steps := known.Report.Steps; len(steps) > 0 {
		slot.Watermark = watermarkOf(steps[0].Out, steps[0].Idle)
	}
	if known.Report.Finished {
		slot.State = Done
	} else if known.Owner == "" {
		slot.State = Unowned
	}
	return slot
}

func copyOf(news *wire.CopyNews, heardAt time.Time) Copy {
	return Copy{
		Name: news.Name, Phase: news.Phase, Error: news.Error, HeardAt: heardAt.UnixMilli(), Slots: len(news.Owned),
		Migration: news.Migration, Aborts: news.Aborts, LastAbort: news.LastAbort,
	}
}

func (s *scene) addOther(c *otherCopy) {
	shown := copyOf(&c.CopyNews, c.heardAt)
	switch {
	case c.failed():
	case c.live(s.now) && s.kafka.outage == nil:
		shown.Stuck = len(c.Calls) > 0
		s.addLive(&c.CopyNews, false)
	case s.kafka.outage != nil || s.others.deaf != "" || !c.overdue(s.others.listenedFrom, s.now) || !c.overdue(c.heardAt, s.others.echoAt):
		shown.Phase, shown.Migration = string(Unknown), nil // The silence may be on this side.
	default:
		shown.Phase, shown.Migration = string(Silent), nil
		for _, owned := range c.Owned {
			if slot := s.slotAt(owned.Slot); slot != nil && slot.State == Unknown && (slot.Owner == c.Name || s.survey == nil) {
				slot.Owner, slot.State = c.Name, Silent
			}
		}
	}
	s.copies = append(s.copies, shown)
}

// slotAt returns nil for a slot that a process of before a rescale has named.
func (s *scene) slotAt(i int) *Slot {
	if i < 0 || i >= len(s.slots) {
		return nil
	}
	return &s.slots[i]
}

func (s *scene) addLive(news *wire.CopyNews, local bool) {
	s.live = append(s.live, news)
	for _, owned := range news.Owned {
		if slot := s.slotAt(owned.Slot); slot != nil {
			slot.Owner, slot.Local, slot.State, slot.Restored, slot.ToRestore = news.Name, local, Working, owned.Restored, owned.ToRestore
			if owned.Restoring {
				slot.State = Loading
			}
		}
	}
	for _, call := range news.Calls {
		if slot := s.slotAt(call.Slot); slot != nil {
			shown := Call{LongCall: call, Copy: news.Name, Local: local, StepIndex: -1}
			if step := s.byName[call.Step]; step != nil {
				shown.StepIndex = step.Index
			}
			slot.State, s.calls = Stuck, append(s.calls, shown)
		}
	}
	for _, followed := range news.Followed {
		if slot := s.slotAt(followed.Slot); slot != nil {
			slot.Followers = append(slot.Followers, Follower{followed, news.Name, local})
			slices.SortStableFunc(slot.Followers, func(a, b Follower) int { return cmp.Compare(a.Copy, b.Copy) })
		}
	}
}

// addFigures takes no watermark from a slot that may have gone on without a word.
func (s *scene) addFigures(i int) {
	slot, f := &s.slots[i], s.figures[i]
	if f == nil {
		return
	}
	slot.LastCommit = max(slot.LastCommit, f.lastCommit)
	if f.Operators == nil || slot.State == Unknown && s.kafka.outage == nil || slot.State == Done {
		return
	}
	s.places[i] = f.Operators
	lowest := watermark.Final
	for _, at := range f.Operators {
		if decides(at.Out, lowest) {
			lowest = at.Out
		}
		slot.Outage = slot.Outage || at.Outage
	}
	slot.Watermark = watermarkOf(lowest.Time, lowest.Idle)
	if slot.State == Working && lowest.Finished() {
		slot.State = Done
	} else if slot.State == Working && f.Paused {
		slot.State = Paused
	}
}

// unheard lists the slots that may be doing anything.
func (s *scene) unheard() (slots []int) {
	for i, slot := range s.slots {
		if slot.State == Unknown || slot.State == Silent {
			slots = append(slots, i)
		}
	}
	return slots
}

// uncounted lists the slots whose counts may be higher than is known.
func (s *scene) uncounted() (slots []int) {
	for i, slot := range s.slots {
		// A slot whose owner has died may have committed after its last news.
		current := slot.State == Done && s.places[i] != nil || slot.State.runs() && (slot.Local || s.ended != Finished)
		if s.figures[i] == nil || !current {
			slots = append(slots, i)
		}
	}
	return slots
}
