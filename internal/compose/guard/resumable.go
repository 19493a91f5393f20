package guard

// Resumable is weir.Resumable.
func Resumable() Option {
	return func(step *draft) error {
		step.config.Resumable = true
		return nil
	}
}
