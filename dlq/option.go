package dlq

import "github.com/weirstream/weir"

// Option changes what [Write] or [WriteFiles] does.
type Option struct {
	apply func(*options)
}

type options struct {
	unmasked, atLeastOnce bool
}

// Unmasked writes each failure whole.
//
// Without it, a failure whose origin is not [KafkaOrigin] loses its input's text
// and its encoded elements: the origin's text may be a mask, and those would show
// what it hides. An error's message and stack trace are written either way, and
// may quote the element.
func Unmasked() Option { return Option{func(o *options) { o.unmasked = true }} }

// AtLeastOnce is kafkaio.AtLeastOnce for [Write]: it allows a topic in another
// cluster than the runner's. [WriteFiles] is at least once with or without it.
func AtLeastOnce() Option { return Option{func(o *options) { o.atLeastOnce = true }} }

func collect(opts []Option) (o options) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o
}

// masked withholds the input of every step, not only the first: a later one's is
// made from the origin, and holds the same secrets.
func masked(f weir.Failure) weir.Failure {
	if f.HasOrigin && !hasKafkaOrigin(f) {
		f.InputElement = ""
		f.InputElementBytes, f.InputElementCoder = nil, ""
		f.OriginElementBytes, f.OriginElementCoder = nil, ""
	}
	return f
}
