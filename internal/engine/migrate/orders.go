package migrate

import (
	"fmt"
	"regexp"
	"strings"
)

// Orders is what the user has allowed. An order counts only where the pipeline would be refused
// without it, so one that is left in place does nothing at later starts.
//
// A name is a step's or that of a scope around it, as "Dedupe"; that with a cell, as "Visits:Count"; or a field's, as "Order.Note".
type Orders struct {
	// Drop has the names of what may be lost.
	Drop []string
	// Rename has pairs of names, as "OLD=NEW".
	Rename []string
}

// The flags that give the orders.
const (
	dropFlag   = "--weir_drop_state"
	renameFlag = "--weir_rename_state"
)

// Check refuses orders that can mean nothing.
func (o Orders) Check() error {
	for _, name := range o.Drop {
		if name == "" {
			return fmt.Errorf("%s needs the name of a step, a state cell or a field", dropFlag)
		}
	}
	for _, pair := range o.Rename {
		if old, name, _ := strings.Cut(pair, "="); old == "" || name == "" {
			return fmt.Errorf("%s takes OLD=NEW, not %q", renameFlag, pair)
		}
	}
	return nil
}

// rules applies the orders, and notes which of them have counted.
type rules struct {
	Orders
	*Target
	used map[string]bool
}

func (r *rules) drops(matches func(name string) bool) (allowed bool) {
	for _, name := range r.Drop {
		if matches(name) {
			r.used[flagText(dropFlag, name)], allowed = true, true
		}
	}
	return allowed
}

// renames returns the first new name that rename makes of an order.
func (r *rules) renames(rename func(old, name string) string) string {
	for _, pair := range r.Rename {
		old, name, _ := strings.Cut(pair, "=")
		if renamed := rename(old, name); renamed != "" {
			r.used[flagText(renameFlag, pair)] = true
			return renamed
		}
	}
	return ""
}

// unused lists the flags that have counted nowhere.
func (r *rules) unused() (flags []string) {
	for i, names := range [][]string{r.Drop, r.Rename} {
		for _, name := range names {
			if flag := flagText([]string{dropFlag, renameFlag}[i], name); !r.used[flag] {
				flags = append(flags, flag)
			}
		}
	}
	return flags
}

// Within reports whether an operator belongs to the step or scope of that name.
func Within(operator, name string) bool {
	rest, ok := strings.CutPrefix(operator, name)
	return ok && (rest == "" || rest[0] == '/' || strings.HasPrefix(rest, " ("))
}

func (r *rules) dropsStep(operator string) bool {
	return r.drops(func(name string) bool { return Within(operator, name) })
}

// stepName returns the name that the orders give an operator and that fits, or "".
func (r *rules) stepName(operator string, fits func(string) bool) string {
	return r.renames(func(old, name string) string {
		if Within(operator, old) && fits(name+operator[len(old):]) {
			return name + operator[len(old):]
		}
		return ""
	})
}

// isCell reports whether name is that of a cell of an operator, under one of its names.
func isCell(name, cell string, operators ...string) bool {
	step, ok := strings.CutSuffix(name, ":"+cell)
	for _, operator := range operators {
		if ok && Within(operator, step) {
			return true
		}
	}
	return false
}

func (r *rules) dropsCell(cell string, operators ...string) bool {
	return r.drops(func(name string) bool { return isCell(name, cell, operators...) })
}

// cellName takes the new name with its step or without.
func (r *rules) cellName(cell string, operators ...string) string {
	return r.renames(func(old, name string) string {
		if !isCell(old, cell, operators...) {
			return ""
		}
		return strings.TrimPrefix(name, strings.TrimSuffix(old, cell))
	})
}

// isField takes a struct's name with its package or without. Structs with the same fields have all their names.
func isField(name, owners, field string) bool {
	for owner := range strings.SplitSeq(owners, " or ") {
		if whole := owner + "." + field; name == whole || strings.HasSuffix(whole, "."+name) && strings.Contains(name, ".") {
			return true
		}
	}
	return false
}

// Drops implements schema.Rules.
func (r *rules) Drops(owner, field string) bool {
	return r.drops(func(name string) bool { return isField(name, owner, field) })
}

// NewName implements schema.Rules. It takes the new name with its struct or without.
func (r *rules) NewName(owner, field string) string {
	return r.renames(func(old, name string) string {
		if !isField(old, owner, field) {
			return ""
		}
		return name[strings.LastIndexByte(name, '.')+1:]
	})
}

var shellSafe = regexp.MustCompile(`^[\w./:=@-]+$`)

// flagText is a flag as one would type it.
func flagText(flag, value string) string {
	if !shellSafe.MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return flag + " " + value
}
