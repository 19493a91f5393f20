package spec

import (
	"context"
	"log/slog"

	"github.com/weirstream/weir/internal/compose/resume"
)

// Checker is a DoFn with something to ask Kafka before the runner does any work. An error refuses the job.
type Checker interface {
	WeirCheck(context.Context, *slog.Logger) error
}

// DeadLetters is the kafkaio.WriteOption with which package dlq says that no record may be lost to compaction.
// Package kafkaio sets it when it is initialised, and so need not export it.
var DeadLetters any

// Origin is the weir.Origin that dlq.KafkaOrigin is. Package kafkaio sets it likewise, since its tables have that origin too.
var Origin any

// RecordCoder names the encoding of that origin in a failure.
const RecordCoder = resume.RecordCoder

// AskRules is the function with which package dlq learns some topics' Rules from a kafkaio.Cluster. Package kafkaio sets it likewise.
var AskRules any

// ChoosesPartition is the function with which package dlq learns whether some kafkaio.WriteOptions have ToPartition. Package kafkaio sets it likewise.
var ChoosesPartition any
