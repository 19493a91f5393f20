package weir

import (
	"errors"
	"reflect"
)

// Option changes how a step treats its failures. Give it to [Apply] for one step
// or to [Composer.With] for all later steps. Of two options that set the same
// thing the later one holds, so a step's own overrides the chain's.
type Option struct {
	set func(*stepConfig) error
}

// stepConfig is what a worker is told about a step. Beam sends it as JSON.
type stepConfig struct {
	Name   string
	Step   string // key in processors
	Origin string // key in formatters; empty if untracked
}

// configure applies options, in order, to the config of a step that reads in.
func (config *stepConfig) configure(_ reflect.Type, options []Option) error {
	for _, option := range options {
		if option.set == nil {
			return errors.New("an Option is a zero value; make it with one of the functions that return a weir.Option")
		}
		if err := option.set(config); err != nil {
			return err
		}
	}
	return nil
}
