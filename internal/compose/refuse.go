package compose

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/compose/guard"
)

// refuse reports a mistake in a call that builds a chain, if there is one.
func refuse(call string, err error) {
	if err != nil {
		panic(fmt.Errorf("weir: %s: %w", call, err))
	}
}

func refuseStep(name string, err error) { refuse(fmt.Sprintf("step %q", name), err) }

var errNoChain = errors.New("the Composer is a zero value; start a chain with weir.Of")

func (c Chain) mustBeStarted(call string) {
	if c.tip == nil {
		refuse(call, errNoChain)
	}
}

// specialOptions is a set of the options that only some kinds of step take.
type specialOptions int

const (
	takesLateness specialOptions = 1 << iota
	takesFailUnmatched
	takesConcurrent
	takesLater
)

// check refuses a step's own option that would have no effect.
func (takes specialOptions) check(options []guard.Option) error {
	switch given := guard.Given(options); {
	case given.Lateness != nil && takes&takesLateness == 0:
		return errors.New("weir.AllowedLateness is for a dedupe, a join, an aggregate or a keyed step; remove it")
	case given.FailUnmatched && takes&takesFailUnmatched == 0:
		return errors.New("weir.FailUnmatched is for a lookup or a join that drops what has no match, and this step does not; remove it")
	case given.Later != nil && takes&takesLater == 0:
		return errors.New("weir.RetryLaterFn is not for a branch, a table or a step with state; make the call that may fail in a step of its own")
	case given.Concurrency.Calls() > 1 && takes&takesConcurrent == 0:
		return errors.New("a branch, a table and a step with state make one call at a time; make the slow call in a step of its own, and give weir.Concurrent to that")
	}
	return nil
}

func (c Chain) checkName(name string) error {
	switch {
	case c.tip == nil:
		return errNoChain
	case strings.TrimSpace(name) == "":
		return errors.New("the name is empty; failures and transforms are told apart by it")
	case strings.Contains(name, "/"):
		return errors.New(`the name contains "/", where Beam would cut it; use another character`)
	case strings.HasPrefix(name, "weir."):
		return errors.New(`names that start with "weir." are kept for Weir's own transforms; use another`)
	case c.tip.flow.root().gathered:
		return errors.New("weir.Failures has already gathered the failures of its chain, and would lack this step's; call that after the last step")
	case slices.Contains(c.tip.names, name):
		return errors.New("an earlier step of the chain has this name; give each step its own")
	}
	return nil
}
