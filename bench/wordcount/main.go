// Command wordcount is the bounded word count that bench/compare times on Weir and on Prism. It is
// apart from bench/workloads because Prism doubles a program's size, and so adds to its resident memory.
//
//	wordcount --input FILE --output FILE [--runner prism]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	_ "github.com/weirstream/weir/runner"
)

var (
	input  = flag.String("input", "", "text file to read")
	output = flag.String("output", "", "file for the words and their counts")
)

func main() {
	*runners.Runner = "weir"
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()
	if err := countWords(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}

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
