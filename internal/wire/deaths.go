package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// These entries are how a slot finds the element that kills its process. They are in the state topic, under a
// first byte that no Space has, and have a version of their own: no result depends on a release reading them.
const (
	deathsPrefix  = "x"
	deathsVersion = 1
)

// The keys of a slot's Deaths, Suspects and Verdicts. Only the last is written in transactions.
const (
	DeathsKey   = deathsPrefix + "d"
	SuspectsKey = deathsPrefix + "s"
	VerdictsKey = deathsPrefix + "v"
)

// StuckPartSize is the most bytes of an encoded StuckElement that one entry has.
const StuckPartSize = 256 << 10

// StuckPartKey returns the key of one part of the slot's StuckElement.
func StuckPartKey(i int) string {
	return string(binary.BigEndian.AppendUint32([]byte(deathsPrefix+"e"), uint32(i)))
}

// Deaths is what a slot's owner writes ahead of its work, for the next owner to read if it dies.
type Deaths struct {
	// Owner names the run of a process that has the slot. It is empty once that has let go in good order.
	Owner string `json:"owner,omitempty"`
	// Count is the owners that have died since the slot last ran well.
	Count int `json:"count,omitempty"`
	// Strays counts those of them that died in a quiet time, and Longest is the most that a call has lasted which was alone and returned.
	Strays  int           `json:"strays,omitempty"`
	Longest time.Duration `json:"longest,omitempty"`

	// At most one of these three says what the owner is doing. It makes some of a group's calls,
	// or one call and no other in the whole process, or no call at all before the accused one with this id.
	Group *CallGroup `json:"group,omitempty"`
	Alone *Accused   `json:"alone,omitempty"`
	Quiet uint64     `json:"quiet,omitempty"`

	Accused []Accused `json:"accused,omitempty"`
	// StuckParts counts the entries that hold the StuckElement.
	StuckParts int `json:"stuck_parts,omitempty"`
}

// CallGroup is some of the calls that a stage makes for its input elements. The calls for one input are
// numbered from 0, and so many in a row make a cell. The group has one cell of its first input, and cell 0 of the others.
type CallGroup struct {
	Stage string `json:"stage"`
	// Fine is set if the cells are the small ones.
	Fine bool `json:"fine,omitempty"`
	Cell int  `json:"cell,omitempty"`
	// Inputs has the digests of the inputs, in eight bytes each.
	Inputs []byte `json:"inputs"`
	// Deaths counts those that are held against these calls.
	Deaths int `json:"deaths"`
}

// Suspects has the groups in which owners have died, oldest first.
type Suspects struct {
	Groups []CallGroup `json:"groups"`
}

// Accused is one call of a step in which an owner has died, or at which it has failed.
type Accused struct {
	ID   uint64 `json:"id"`
	Step string `json:"step"`
	// Name says which element it is, to people.
	Name string `json:"name"`

	// A call is known by its value, which is the digest of the step's own input, or 0. It is also known by its place:
	// the digest of the stage's input, and how many calls the step had for that before. Nth is -1 if that is unknown.
	Value uint64 `json:"value,omitempty"`
	Input uint64 `json:"input"`
	Nth   int    `json:"nth"`
	// Steady is set once only the value can be trusted, and Varies once only the place can.
	Steady bool `json:"steady,omitempty"`
	Varies bool `json:"varies,omitempty"`

	// Deaths counts those that are held against the call, and Alone those of them in which it was the only one.
	Deaths int `json:"deaths,omitempty"`
	Alone  int `json:"alone,omitempty"`
	// Ran is how long the call had lasted at least when its process last died, and Programs has the digests of the last executables that did.
	Ran      time.Duration `json:"ran,omitempty"`
	Programs []uint64      `json:"programs,omitempty"`

	// Skip is set if an operator has said that the call is to be left out.
	Skip bool `json:"skip,omitempty"`
	// Stuck is set if the slot's StuckElement is this call's.
	Stuck bool `json:"stuck,omitempty"`
}

// Verdicts is what a slot has done with the accused, as of its last commit.
type Verdicts struct {
	// Skipped has the ids of the calls that were left out for an operator.
	Skipped []uint64 `json:"skipped,omitempty"`
	// InARow counts, by step, the convictions since a call of that step last returned.
	InARow map[string]int `json:"in_a_row,omitempty"`
}

// StuckElement is the element that a slot cannot get past, for an operator to see and save.
type StuckElement struct {
	// ID is that of the Accused.
	ID    uint64 `json:"id"`
	Cause string `json:"cause"`
	// Text is the step's own input, cut to 64 KiB. It is empty for a composer's step, which may mask it.
	Text string `json:"text,omitempty"`
	// Encoded is the stage's input, in Beam's encoding of a windowed value.
	Encoded []byte `json:"encoded,omitempty"`
	// Record is the Kafka record that the element came from, encoded as an element, if the stage has that.
	Record []byte `json:"record,omitempty"`
}

// DeathEntry is a value under one of the keys above.
type DeathEntry interface {
	Deaths | Suspects | Verdicts | StuckElement
}

// EncodeDeathEntry returns the stored form of an entry.
func EncodeDeathEntry[E DeathEntry](entry E) []byte {
	text, err := json.Marshal(entry)
	if err != nil {
		panic(err) // Strings and numbers always encode.
	}
	return append([]byte{deathsVersion}, text...)
}

// ParseDeathEntry reads what EncodeDeathEntry wrote. No bytes are the zero value.
func ParseDeathEntry[E DeathEntry](value []byte) (entry E, err error) {
	switch {
	case len(value) == 0:
	case value[0] != deathsVersion:
		err = fmt.Errorf("the record of a slot's deaths has format version %d, and this release of Weir reads version %d", value[0], deathsVersion)
	default:
		if err = json.Unmarshal(value[1:], &entry); err != nil {
			err = Damaged("record of deaths", err)
		}
	}
	return entry, err
}

// mostAccused bounds the record, which is written often.
const mostAccused = 64

// Accuse adds a call to the accused, in the place of any with its id.
func (d *Deaths) Accuse(a Accused) {
	d.Acquit(a.ID)
	for i := range d.Accused {
		d.Accused[i].Stuck = d.Accused[i].Stuck && !a.Stuck
	}
	d.Accused = append(d.Accused[max(len(d.Accused)-mostAccused+1, 0):], a)
}

// Acquit removes a call from the accused.
func (d *Deaths) Acquit(id uint64) {
	d.Accused = slices.DeleteFunc(d.Accused, func(a Accused) bool { return a.ID == id })
}

// Bury takes the owner for dead, and holds that against what it was doing. It returns the group or the call that this was, if any.
func (d *Deaths) Bury() (*CallGroup, *Accused) {
	group, alone := d.Group, d.Alone
	switch {
	case group != nil:
		group.Deaths++
	case alone != nil:
		alone.Deaths, alone.Alone = alone.Deaths+1, alone.Alone+1
		d.Accuse(*alone)
	case d.Quiet != 0:
		d.Acquit(d.Quiet) // Something kills the process without any call.
		d.Strays++
	}
	d.Count++
	d.Release()
	return group, alone
}

// Release says that the slot has no owner, and so no call in progress.
func (d *Deaths) Release() { d.Owner, d.Group, d.Alone, d.Quiet = "", nil, nil, 0 }

// IsDeathKey reports whether a key of the state topic is one of this file's.
func IsDeathKey(key []byte) bool { return len(key) > 0 && key[0] == deathsPrefix[0] }
