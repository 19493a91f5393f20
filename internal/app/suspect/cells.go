package suspect

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/wire"
)

// A cell is so many calls in a row for one input, and a group has so many inputs. The sizes of cells are stored.
const (
	coarseCalls, coarseInputs = 4096, 4096
	fineCalls, fineInputs     = 64, 32
	// mostSuspects bounds the stored groups, in bytes of digests.
	mostSuspects = 256 << 10
)

// cell is some calls for one input.
type cell struct {
	fine  bool
	index int
}

func cellOf(number int, fine bool) cell {
	if fine {
		return cell{true, number / fineCalls}
	}
	return cell{false, number / coarseCalls}
}

// suspects has the cells in which a process has died, by input, with the deaths that are held against each.
type suspects map[uint64]map[cell]int

func newSuspects(groups []wire.CallGroup) suspects {
	s := suspects{}
	for _, g := range groups {
		at := cell{g.Fine, g.Cell}
		for digest := range slices.Chunk(g.Inputs[:len(g.Inputs)/8*8], 8) {
			input := binary.BigEndian.Uint64(digest)
			if s[input] == nil {
				s[input] = map[cell]int{}
			}
			s[input][at] = max(s[input][at], g.Deaths)
			at.index = 0 // Only the first input has the group's own cell.
		}
	}
	return s
}

// clear forgets a cell whose calls have all returned.
func (s suspects) clear(input uint64, c cell) {
	delete(s[input], c)
	if len(s[input]) == 0 {
		delete(s, input)
	}
}

// withGroup adds a group, and drops the oldest ones if there is no room.
func withGroup(groups []wire.CallGroup, g wire.CallGroup) []wire.CallGroup {
	groups = append(groups, g)
	size := 0
	for i, g := range slices.Backward(groups) {
		const overhead = 1 << 10
		size += len(g.Inputs) + overhead
		if size > mostSuspects {
			return groups[i+1:]
		}
	}
	return groups
}

// position is how far the calls of a bundle have come.
type position struct {
	*bundle.Call
}

func (p position) input() uint64 { return p.Inputs[p.Index] }

// noted is the group that a slot's note names.
type noted struct {
	inputs   []uint64
	from, to int
	first    cell
}

// note returns the group that starts at a position.
func note(at position, fine bool) noted {
	count := coarseInputs
	if fine {
		count = fineInputs
	}
	return noted{inputs: at.Inputs, from: at.Index, to: min(at.Index+count, len(at.Inputs)), first: cellOf(at.Number, fine)}
}

// covers reports whether the group has a position, and is as fine as that needs.
func (n noted) covers(at position, fine bool) bool {
	if n.inputs == nil || &n.inputs[0] != &at.Inputs[0] || at.Index < n.from || at.Index >= n.to || fine && !n.first.fine {
		return false
	}
	c := cellOf(at.Number, n.first.fine)
	return at.Index == n.from && c == n.first || at.Index > n.from && c.index == 0
}

func (n noted) group(stage string, deaths int) *wire.CallGroup {
	g := &wire.CallGroup{Stage: stage, Fine: n.first.fine, Cell: n.first.index, Deaths: deaths}
	for _, input := range n.inputs[n.from:n.to] {
		g.Inputs = binary.BigEndian.AppendUint64(g.Inputs, input)
	}
	return g
}
