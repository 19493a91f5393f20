package compose

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
)

// Table is a weir.Table without its type, and converts to it.
type Table struct {
	rows *rows

	broadcast, asOf bool
	history         time.Duration
}

// TableSource says where a table's rows come from.
type TableSource struct {
	Topic string
	// Read adds the read to the pipeline, and returns the chain of its records.
	Read        func() Chain
	Decode      Step
	Record, Row reflect.Type
}

// rows adds a table to the pipeline when a step first looks something up in it. Later ones share that.
type rows struct {
	TableSource
	options   []guard.Option
	untracked bool

	chain Chain
	sent  beam.PCollection
}

// Erased lets packages kafkaio and serde see inside a weir.Composer and a weir.Step, and make a weir.Option. The root package sets it.
var Erased struct {
	Chain  func(composer any) Chain
	Step   func(step any) Step
	Option func(guard.Option) any
	// SetStep takes a pointer to a weir.Step.
	SetStep func(pointer any, to Step)
}

// NewTable returns the table of a source.
func NewTable(source TableSource) Table { return Table{rows: &rows{TableSource: source}} }

var errNoTable = errors.New("the Table is a zero value; make one with kafkaio.Table")

// With gives options to the step that decodes the rows.
func (t Table) With(options []guard.Option) Table {
	t.rows = t.ownRows("Table.With")
	t.rows.options = slices.Concat(t.rows.options, options)
	return t
}

// WithoutOrigin keeps the records out of that step's failures.
func (t Table) WithoutOrigin() Table {
	t.rows = t.ownRows("Table.WithoutOrigin")
	t.rows.untracked = true
	return t
}

func (t Table) ownRows(call string) *rows {
	switch {
	case t.rows == nil:
		refuse(call, errNoTable)
	case t.rows.sent.IsValid():
		refuse(call, errors.New("a step already looks rows up in this table; make this call before that"))
	}
	return new(*t.rows)
}

// Broadcast returns the table as one that every slot has all of.
func (t Table) Broadcast() Table {
	t.broadcast = true
	return t
}

// AsOf returns the table as one whose rows have versions.
func (t Table) AsOf(history time.Duration) Table {
	t.asOf, t.history = true, history
	return t
}

func (r *rows) expand() error {
	if r.sent.IsValid() && r.chain.tip.flow.root().gathered {
		return errors.New("weir.Failures has already gathered the failures of a chain that looks it up, and a second call would have those again; call it once, after the last step")
	} else if r.sent.IsValid() {
		return nil
	}
	if !r.Decode.isCall() {
		return errors.New("its step must be one call for each record, such as a weir.MapFn or a weir.StructFn")
	}
	if err := errors.Join(r.Decode.check(r.Row), checkSurvivesConfig(r.Row)); err != nil {
		return err
	}
	c, name := r.Read(), "Table("+r.Topic+")"
	if r.untracked {
		c = c.WithoutOrigin()
	}
	config, err := c.configure(name, r.Decode.declaration.Key, r.Record, slices.Concat(r.Decode.defaults, r.options), 0)
	table := &dofn.Table{Row: beam.EncodedType{T: r.Row}, Hosted: r.Decode.hosted, Fields: r.Decode.fields}
	if err = errors.Join(err, table.Check(&config)); err != nil {
		return err
	}
	config.KeepOrder()
	config.Resume = nil // An old row would replace a newer one.
	r.chain, r.sent, err = c.send(c.scope.Scope(name), &dofn.Sender{Config: config, Table: table}, r.Record, bytesType)
	return err
}

// LookupStep returns the step that gives a declared function each element with its row. If isLeft is set, it does so without a row too.
func LookupStep(key, function registry.Declaration, t Table, isLeft bool) Step {
	return Step{declaration: function, keyed: func(c Chain, name string, options []guard.Option) (Chain, error) {
		switch {
		case t.rows == nil:
			return c, errNoTable
		case t.history < 0:
			return c, fmt.Errorf("its table's history of %v is negative", t.history)
		}
		if err := t.rows.expand(); err != nil {
			return c, fmt.Errorf("the table of topic %q: %w", t.rows.Topic, err)
		}
		logic, takes := &keyed.Lookup{Table: t.rows.Topic, Missing: keyed.Kept, AsOf: t.asOf, History: t.history}, takesFailUnmatched
		if isLeft {
			takes = 0
		}
		declared, s := guard.Functions[function.Key], c.scope.Scope(name)
		config, err := c.configure(name, function.Key, declared.In, options, takes)
		switch {
		case err != nil:
			return c, err
		case !isLeft && config.FailUnmatched:
			logic.Missing = keyed.Failed
		case !isLeft:
			logic.Missing = keyed.Dropped
		}
		c, sent, err := c.sendByKey(s, config, key, options)
		if err != nil {
			return c, err
		}
		fn := dofn.NewStateful(keyed.Spec{Lookup: logic}, config, key.Key, c.layout(t.kind(), key))
		fn.Stores("row", dofn.Part{Types: []reflect.Type{t.rows.Row}})
		fn.Broadcast = t.broadcast
		c.tip = c.tip.meet(t.rows.chain.tip)
		c, _, err = c.keep(s, fn, declared.Out, sent, t.rows.sent)
		return c, err
	}}
}

func (t Table) kind() string {
	if t.asOf {
		return "lookup as of event time"
	}
	return "lookup"
}
