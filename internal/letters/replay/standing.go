package replay

import (
	"iter"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/letters/format"
)

// State is a letter's standing in one word. The words are a public contract.
type State string

// The states. All but the first are ends.
const (
	Pending   State = "pending"
	Replayed  State = "replayed"
	Resumed   State = "resumed"
	Discarded State = "discarded"
	// FailedAgain is for one that was replayed or resumed, and that a later letter has taken the place of.
	FailedAgain State = "failed_again"
)

// Ending is what a ledger says of a letter.
type Ending struct {
	Action State
	Time   time.Time
	// To is the topic that something was sent to. Changed is set if a person had corrected that, and Forced if it took --force.
	To              string
	Changed, Forced bool
	// Reason is that of a discard.
	Reason string

	letter, origin, correction string // as in an entry
}

// Standing is how far a letter has come.
type Standing struct {
	State State
	// Ending is the zero value for a pending letter.
	Ending
	// Next is the first letter that has followed one that failed again.
	Next format.Coordinates
}

// Ledger is the entries of a ledger topic, in memory.
type Ledger struct {
	endings map[string]Ending
	// byOrigin has the keys of the letters that were resumed or discarded.
	byOrigin map[string][]string
	// successors has, by the lineage of a letter, the first that came of it.
	successors map[string]format.Coordinates
	noticed    bool
}

// Empty reports whether every letter is pending.
func (g *Ledger) Empty() bool { return len(g.endings) == 0 }

// ending prefers the letter's own entry. The replay of an origin ends all other letters
// that have it, unless it was corrected: their elements may then not be in what was sent.
func (g *Ledger) ending(l Letter) (Ending, bool) {
	if e, ok := g.endings[l.Key()]; ok || l.Source == nil {
		return e, ok
	}
	e, ok := g.endings[ledgerKey(l.Coordinates())]
	return e, ok && (!e.Changed || e.letter == ledgerKey(l.At))
}

// NoticeAll must be given every letter of the topic, for [Ledger.Standing] to know which have failed again. It reads them only once.
func (g *Ledger) NoticeAll(all iter.Seq2[Letter, error]) error {
	if g.noticed {
		return nil
	}
	for l, err := range all {
		if err != nil {
			return err
		}
		g.notice(l)
	}
	g.noticed = true
	return nil
}

func (g *Ledger) notice(l Letter) {
	follows := func(lineage string) {
		if _, known := g.successors[lineage]; !known {
			g.successors[lineage] = l.At
		}
	}
	if history := l.Resumed(); history.Resumes > 0 {
		follows(history.Letter)
	}
	if l.Replays > 0 {
		follows(replayLineage(l.First, l.Replays-1))
	}
}

func replayLineage(first format.Coordinates, replays int) string {
	return ledgerKey(first) + " " + strconv.Itoa(replays)
}

// Standing returns that of a letter.
func (g *Ledger) Standing(l Letter) Standing {
	e, ended := g.ending(l)
	if !ended {
		return Standing{State: Pending}
	}
	lineage := l.Key()
	if e.Action == Replayed {
		lineage = replayLineage(l.First, l.Replays)
	}
	if next, failed := g.successors[lineage]; failed && e.Action != Discarded {
		return Standing{FailedAgain, e, next}
	}
	return Standing{State: e.Action, Ending: e}
}
