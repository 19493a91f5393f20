package compose

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
	case slices.Contains(c.tip.names, name):
		return errors.New("an earlier step of the chain has this name; give each step its own")
	}
	return nil
}
