// Package weir adds error handling to Apache Beam pipelines, on any runner.
//
// A pipeline's steps are plain Go functions, declared at package level:
//
//	var (
//		payload = weir.OriginFn(func(m Message) string { return m.Payload })
//		parse   = weir.MapFn(parseOrder) // func(Message) (Order, error)
//		lines   = weir.FlatMapFn(split)  // func(Order) ([]Line, error)
//		valid   = weir.FilterFn(check)   // func(Line) (bool, error)
//	)
//
// A [Composer] chains them under names:
//
//	in := weir.Of[Message](s, messages).WithOrigin(payload)
//	orders := weir.Apply(in, "Parse", parse)
//	all := weir.Apply(orders, "Split", lines)
//	res := weir.Apply(all, "Validate", valid).Result()
//
// A step with configuration, resources or side inputs is a struct: see [StructFn].
// Existing Beam code joins a chain through [AdaptFn], [AdaptDoFn] and [Transform],
// and keyed collections through [OfKV], [OfGroups] and [ResultKV].
//
// Steps with state come from [DedupeFn], [LookupFn], [JoinFn], [AggregateFn] and [KeyedFn].
// [Branch] and [Composer.Merge] part and unite chains, and [Failures] gathers those of all.
// For a step that waits for a service, see [Concurrent] and [BatchFn].
//
// At each step an element ends exactly once: as output, as a
// deliberate drop, or as a [Failure] in res.Failures.
//
// Like Beam's own transforms, the functions that build a chain panic when they
// are misused. That happens at construction, before any element is processed.
package weir
