package suspect

import (
	"crypto/rand"
	"io"
	"log/slog"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// MostInARow is how many elements one step may have convicted before a call of it has returned.
// More than that says that the program is at fault, and not its input.
const MostInARow = 5

// Copy is what the slots of one run of a process have in common.
type Copy struct {
	// deaths is how many convict an element, or 0 if none do.
	deaths int
	id     string
	log    *slog.Logger
	turns  turns
	// program tells this executable from others.
	program func() uint64
	timing  timing

	// doubted is set once the convictions in a row have stopped the run.
	doubted atomic.Bool
	// convicting is set while inARow may have anything.
	convicting atomic.Bool
	mu         sync.Mutex
	// inARow counts convictions by slot and step.
	inARow map[int]map[string]int
}

// NewCopy returns that of a new run. So many deaths convict an element, and none do if that is not positive.
func NewCopy(deaths int, log *slog.Logger) *Copy {
	return &Copy{
		deaths: max(deaths, 0), id: rand.Text(), log: log, turns: newTurns(), timing: usualTiming, inARow: map[int]map[string]int{},
		program: sync.OnceValue(func() uint64 {
			digest, err := digestExecutable()
			if err != nil {
				log.Warn("cannot tell this program from others, so an element that has killed an earlier one is not tried again", "cause", err)
			}
			return digest
		}),
	}
}

// ID tells this run of a process from all others.
func (c *Copy) ID() string { return c.id }

func digestExecutable() (uint64, error) {
	path, err := os.Executable()
	if err != nil {
		return 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	digest := xxhash.New()
	_, err = io.Copy(digest, file)
	return digest.Sum64(), err
}

// setInARow takes the counts of a slot that starts or, with nil, ends.
func (c *Copy) setInARow(slot int, counts map[string]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inARow[slot] = maps.Clone(counts)
	if len(counts) > 0 {
		c.convicting.Store(true)
	}
}

func (c *Copy) inARowOf(slot int) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.inARow[slot])
}

// convict counts a conviction, unless it would be one too many.
func (c *Copy) convict(slot int, step string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := 0
	for _, counts := range c.inARow {
		total += counts[step]
	}
	if total >= MostInARow {
		c.doubted.Store(true)
		return false
	}
	if c.inARow[slot] == nil {
		c.inARow[slot] = map[string]int{}
	}
	c.inARow[slot][step]++
	c.convicting.Store(true)
	return true
}

// returned says that a call of the step has not killed the process.
func (c *Copy) returned(step string) {
	if !c.convicting.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	left := 0
	for _, counts := range c.inARow {
		delete(counts, step)
		left += len(counts)
	}
	c.convicting.Store(left > 0)
}
