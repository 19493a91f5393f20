package plan

// addTruncation gives the stage of a splittable DoFn the inline stage that cuts its restrictions short in a drain.
func (b *builder) addTruncation(s step, sized *collection, spec *Stage) error {
	const suffix = " (truncate)"
	out, err := b.derive(s.name+suffix, b.declaredCoder(sized), sized)
	if err != nil {
		return err
	}
	out.Encoding = sized.Encoding // What is left goes back in the same queue.
	last := b.lastOp
	spec.Truncation = &Stage{Sides: spec.Sides}
	b.inlineStage(s.part(suffix, urnTruncateRestrictions, s.GetInputs(), map[string]string{"i0": out.id}), sized, out, spec.Truncation)
	b.lastOp = last
	return nil
}
