package weir

import "github.com/weirstream/weir/internal/compose/guard"

// Resumable lets `weir dlq resume` continue a failed element at the step that failed. Give it to a chain at its start:
//
//	in := weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin).With(weir.Resumable())
//
// Each failure then has its step's input, which dlq.Write keeps in the letter. A resumed element has the origin and the
// event time that it had. It runs through that step and those behind it, and through nothing before or beside it.
//
// The input is stored whole, with any field that its JSON hides, and as it is when the step has failed. So the step must not change it in place.
// A resumed element counts against no limit on failures.
//
// It applies on Weir's Go runner, to a step whose input is unbounded, is in the global or in fixed windows, and has
// dlq.KafkaOrigin or no origin. A join needs it on both sides. A step with an [InputFn] keeps its input out
// of its failures, and so cannot be resumed, unless it also has [EncodeElements]. Nor can a [Table]'s step, a [Transform] or a timer.
//
// Each resumable step needs a name that no other in its scope has. The application gets a third internal topic, its id and "-resume".
func Resumable() Option { return Option{guard.Resumable()} }
