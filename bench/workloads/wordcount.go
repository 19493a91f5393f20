//go:build linux

package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
)

func init() {
	register.Function2x0(splitWords)
	register.Function2x1(countLine)
	register.Emitter1[string]()
}

func countWords(ctx context.Context) error {
	p, s := beam.NewPipelineWithRoot()
	words := beam.ParDo(s, splitWords, textio.Read(s, *input))
	textio.Write(s, *output, beam.ParDo(s, countLine, stats.Count(s, words)))
	_, err := beam.Run(ctx, *runners.Runner, p)
	return err
}

func splitWords(line string, emit func(string)) {
	for word := range strings.FieldsSeq(line) {
		emit(word)
	}
}

func countLine(word string, count int) string { return word + " " + strconv.Itoa(count) }
