package runner

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

// environment is what the WEIR_ variables have added to the flags.
type environment struct {
	// applied has the flags whose variables were used.
	applied []*flag.Flag
	err     error
}

// lastEnvironment is that of the last call of FlagOptions, which cannot return an error, so that Run does.
var lastEnvironment atomic.Pointer[environment]

func variableOf(f *flag.Flag) string { return strings.ToUpper(f.Name) }

// applyEnvironment sets each flag of the set that the command line has left alone. It asks for their variables and
// for no others: Kubernetes makes WEIR_PORT and the like for a service named weir, and so an unknown one is no mistake.
func applyEnvironment(set, commandLine *flag.FlagSet) *environment {
	given := map[string]bool{}
	commandLine.Visit(func(f *flag.Flag) { given[f.Name] = true })
	env := new(environment)
	set.VisitAll(func(f *flag.Flag) {
		text := strings.TrimSpace(os.Getenv(variableOf(f)))
		// A program that parses with another library sets the value alone.
		if text == "" || given[f.Name] || f.Value.String() != f.DefValue {
			return
		}
		env.applied = append(env.applied, f)
		if err := setFrom(f, text); err != nil {
			env.err = errors.Join(env.err, fmt.Errorf("the environment variable %s cannot be %q: %w", variableOf(f), text, err))
		}
	})
	return env
}

func setFrom(f *flag.Flag, text string) error {
	if list, repeats := f.Value.(*names); repeats {
		// A variable cannot be repeated, and a name may have commas.
		for _, name := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
			if name = strings.TrimSpace(name); name != "" {
				*list = append(*list, name)
			}
		}
		return nil
	}
	err := f.Value.Set(text)
	if err == nil {
		return nil
	}
	// The standard flags say only "parse error".
	switch kind, _ := flag.UnquoteUsage(f); kind {
	case "":
		return errors.New("want true or false")
	case "int":
		return errors.New("want a whole number")
	case "duration":
		return errors.New("want a time with its unit, such as 500ms or 10s")
	}
	return err
}

// check returns the error of a bad variable, or else the error about the options, with the variables that it is about.
func (env *environment) check(err error) error {
	switch {
	case env == nil:
		return err
	case env.err != nil:
		return env.err
	case err == nil:
		return nil
	}
	for _, f := range env.applied {
		if strings.Contains(err.Error(), "--"+f.Name) || strings.Contains(err.Error(), strconv.Quote(f.Value.String())) {
			err = fmt.Errorf("%w; --%s comes from the environment variable %s", err, f.Name, variableOf(f))
		}
	}
	return err
}
