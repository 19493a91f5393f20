package compose

import (
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// flow is all the chains that are connected: the branches of one start, and whatever they have been joined or merged with.
type flow struct {
	// into is set once the flow has become a part of another, which then has the other fields.
	into     *flow
	failures []beam.PCollection
	gathered bool
}

func (f *flow) root() *flow {
	for f.into != nil {
		f = f.into
	}
	return f
}

func (f *flow) add(failures beam.PCollection) {
	root := f.root()
	root.failures = append(root.failures, failures)
}

func (f *flow) connect(other *flow) {
	if root, joined := f.root(), other.root(); root != joined {
		root.failures, joined.into = append(root.failures, joined.failures...), root
	}
}

// Failures returns those of every step that is connected to one of the chains, each once.
func Failures(chains []Chain) beam.PCollection {
	if len(chains) == 0 {
		refuse("Failures", errors.New("it needs at least one chain"))
	}
	var all []beam.PCollection
	for _, c := range chains {
		c.mustBeStarted("Failures")
		root := c.tip.flow.root()
		all, root.gathered = union(all, root.failures), true
	}
	return chains[0].tip.flatten(chains[0].scope, all, chains[0].shells.NoFailures)
}
