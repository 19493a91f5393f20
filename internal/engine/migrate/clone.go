package migrate

import (
	"cmp"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// cloneReplicated gives every slot the state that the models have of side inputs and broadcast tables.
func (r *rewrite) cloneReplicated() error {
	models := map[*oldSlot]map[uint32]*operator{}
	for name, op := range r.target.operators {
		if !op.replicated {
			continue
		}
		model := cmp.Or(r.edges[name], r.edges[name+" (broadcast)"]).model
		if old := model.byTarget[name]; old != nil && old.was.Kind != tableBroadcastKind {
			if models[model] == nil {
				models[model] = map[uint32]*operator{}
			}
			models[model][old.id] = old
		}
	}
	r.cloning = true
	defer func() { r.cloning = false }()
	for _, slot := range r.old {
		if models[slot] == nil {
			continue
		}
		if err := r.read(slot, func() error { return r.in.each(r.cloneOf(models[slot])) }); err != nil {
			return err
		}
	}
	return nil
}

var tableBroadcastKind = (&plan.Shuffle{Route: plan.Replicate}).Kind()

func (r *rewrite) cloneOf(operators map[uint32]*operator) func(key, value []byte) error {
	return func(key, value []byte) (err error) {
		id, ok := wire.OperatorOf(key)
		for to := 0; ok && operators[id] != nil && to < len(r.slots) && err == nil; to++ {
			err = operators[id].explain(r.keep(operators[id], key, value, to))
		}
		return cmp.Or(err, r.Writer.Err())
	}
}
