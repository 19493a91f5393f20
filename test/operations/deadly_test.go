package operations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
)

// This file is a program whose input can kill it, and a supervisor for that. The test's own binary is the program.

const programVariable = "WEIR_TEST_DEADLY_PROGRAM"

// deadlyProgram copies the words of its input to a topic. A word such as "exit" does what it says.
type deadlyProgram struct {
	Shape             string
	Broker, App, Dir  string
	In, Out, Letters  string
	Rows, File        string
	Slots, Deaths     int
	Timeout           time.Duration // With one, the step also pauses in an outage.
	Everything, Aside bool          // It dies on every word, or on a goroutine of its own.
	Meet              bool          // The calls for the first two words wait for each other.
}

var thisProgram deadlyProgram

// word has the time at which it was made, so it is another value in each start.
type word struct {
	Text string
	At   int64
}

func wordsOf(line string) (words []word, _ error) {
	for text := range strings.FieldsSeq(line) {
		words = append(words, word{text, time.Now().UnixNano()})
	}
	return words, nil
}

func recurse(n int) int { return recurse(n+1) + 1 } //nolint:staticcheck // It is meant to overflow.

var dieAside = sync.OnceFunc(func() { time.AfterFunc(150*time.Millisecond, func() { panic("not the element's fault") }) })

var meeting = make(chan struct{})

func obey(w word) (kafkaio.Record, error) {
	switch {
	case thisProgram.Aside:
		dieAside()
		time.Sleep(100 * time.Millisecond)
	case thisProgram.Everything || strings.HasPrefix(w.Text, "exit"):
		os.Exit(3)
	case thisProgram.Meet && (w.Text == "a0" || w.Text == "b0"):
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		}
	case strings.HasPrefix(w.Text, "slowly"):
		time.Sleep(3 * thisProgram.Timeout)
		os.Exit(3)
	case strings.HasPrefix(w.Text, "overflow"):
		debug.SetMaxStack(1 << 20)
		return kafkaio.Record{Value: make([]byte, recurse(0))}, nil
	case strings.HasPrefix(w.Text, "kill"): // as the kernel does for lack of memory
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Minute)
	case strings.HasPrefix(w.Text, "panic"):
		panic("as told")
	case strings.HasPrefix(w.Text, "error"):
		return kafkaio.Record{}, errors.New("as told")
	}
	return kafkaio.Record{Value: []byte(w.Text)}, nil
}

func plainWords(r kafkaio.Record, emit func(word)) {
	for text := range strings.FieldsSeq(string(r.Value)) {
		emit(word{Text: text})
	}
}

func keyByText(w word) (string, int) { return w.Text, 1 }

func obeyKey(key string, _ func(*int) bool) (kafkaio.Record, error) { return obey(word{Text: key}) }

// wordKey is a key that a failure shows as it does a word.
type wordKey struct{ Text string }

// obeyLater is a keyed step that obeys a word at once, or in a timer.
type obeyLater struct {
	InTimer bool
	Timers  weir.EventTimers
}

func (o *obeyLater) Process(ctx context.Context, key wordKey, _ word, emit func(kafkaio.Record)) error {
	if !o.InTimer {
		return o.OnTimer(ctx, key, "", emit)
	}
	o.Timers.Set("obey", weir.EventTime(ctx).ToTime().Add(time.Hour))
	return nil
}

func (*obeyLater) OnTimer(_ context.Context, key wordKey, _ string, emit func(kafkaio.Record)) error {
	record, err := obey(word{Text: key.Text})
	emit(record)
	return err
}

var (
	obeyByKey   = weir.KeyedFn[*obeyLater](func(w word) wordKey { return wordKey{w.Text} })
	obeyWithRow = weir.LeftLookupFn(func(word) string { return "one key" }, func(w word, _ []byte, _ bool) (kafkaio.Record, error) { return obey(w) })
	rowOf       = weir.MapFn(func(r kafkaio.Record) ([]byte, error) { return r.Value, nil })
	splitRecord = weir.FlatMapFn(func(r kafkaio.Record) ([]word, error) { return wordsOf(string(r.Value)) })
	splitLine   = weir.FlatMapFn(wordsOf)
	obeyStep    = weir.MapFn(obey)
)

func init() {
	register.Function1x2(obey)
	register.Function2x0(plainWords)
	register.Function1x2(keyByText)
	register.Function2x2(obeyKey)
	register.Emitter1[word]()
}

func (d deadlyProgram) build(s beam.Scope) {
	cluster := kafkaio.Cluster{BootstrapServers: []string{d.Broker}}
	read := func() beam.PCollection { return kafkaio.Read(s, cluster, d.In, kafkaio.StopAtEnd()) }
	var words weir.Composer[word]
	switch d.Shape {
	case "plain":
		kafkaio.Write(s, cluster, d.Out, beam.ParDo(s.Scope("Obey"), obey, beam.ParDo(s, plainWords, read())))
		return
	case "plain groups":
		groups := beam.GroupByKey(s, beam.ParDo(s, keyByText, beam.ParDo(s, plainWords, read())))
		kafkaio.Write(s, cluster, d.Out, beam.ParDo(s.Scope("Obey"), obeyKey, groups))
		return
	case "file":
		words = weir.Apply(weir.Of[string](s, textio.Read(s, d.File)), "Split", splitLine)
	case "flatten":
		made := weir.Apply(weir.Of[kafkaio.Record](s, read()), "Split", splitRecord).Result().Output
		words = weir.Of[word](s, beam.Flatten(s, made, beam.CreateList(s, []word{})))
	default:
		words = weir.Apply(weir.Of[kafkaio.Record](s, read()).WithOrigin(dlq.KafkaOrigin), "Split", splitRecord)
	}
	if d.Shape == "shuffle" {
		words = words.Reshuffle("Spread")
	}
	var options []weir.Option
	if d.Timeout > 0 {
		options = append(options, weir.Timeout(d.Timeout), weir.PauseOnOutage(5, time.Second, time.Minute))
	}
	if d.Shape == "concurrent" {
		options = append(options, weir.Concurrent(50))
	}
	step := obeyStep
	if d.Shape == "keyed" || d.Shape == "timer" {
		step = obeyByKey(&obeyLater{InTimer: d.Shape == "timer"})
	}
	if d.Shape == "lookup" {
		step = obeyWithRow(kafkaio.Table(s, cluster, d.Rows, rowOf))
	}
	result := weir.Apply(words, "Obey", step, options...).Result()
	kafkaio.Write(s, cluster, d.Out, result.Output)
	dlq.Write(s, cluster, d.Letters, result.Failures)
}

// runDeadlyProgram is its main function.
func runDeadlyProgram(config string) int {
	if err := json.Unmarshal([]byte(config), &thisProgram); err != nil {
		panic(err)
	}
	d := thisProgram
	beam.Init()
	p, s := beam.NewPipelineWithRoot()
	d.build(s)
	result, err := runner.Run(context.Background(), p, runner.Options{
		BootstrapServers: []string{d.Broker}, ApplicationID: d.App, Parallelism: d.Slots, StateDir: d.Dir, DeathsToConvict: d.Deaths,
		SessionTimeout: time.Second, TransactionTimeout: 2 * time.Second, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		fmt.Println(err)
		return 1
	}
	for _, c := range result.Metrics().AllMetrics().Counters() {
		fmt.Printf("counter %s=%d\n", c.Name(), c.Result())
	}
	return 0
}

// supervised is a deadlyProgram with its topics.
type supervised struct {
	*harness.Job
	deadlyProgram
	in, out, letters harness.Topic
	// good has the words of the input that do no harm.
	good []string
}

// supervise makes the topics. The input has so many records of two good words, and the given ones at their offsets in its first partition.
func supervise(j *harness.Job, shape string, records int, at map[int]string) *supervised {
	s := &supervised{Job: j, in: j.CreateTopic("in", 2), out: j.CreateTopic("out", 1), letters: j.CreateTopic("letters", 1)}
	s.deadlyProgram = deadlyProgram{
		Shape: shape, Broker: j.Broker.Addr, App: j.Opts.ApplicationID, In: s.in.Name, Out: s.out.Name, Letters: s.letters.Name, Slots: j.Opts.Parallelism,
		Rows: j.CreateTopic("rows", 1).Name, File: j.T.TempDir() + "/input.txt",
	}
	var all []*kgo.Record
	var lines []string
	for i := range records {
		first, last := fmt.Sprint("a", i), fmt.Sprint("b", i)
		s.good = append(s.good, first, last)
		line := first + " " + last
		if bad, ok := at[i/2]; ok && i%2 == 0 {
			line = first + " " + bad + " " + last
		}
		all, lines = append(all, &kgo.Record{Partition: int32(i % 2), Value: []byte(line)}), append(lines, line)
	}
	s.in.Write(all...)
	if err := os.WriteFile(s.File, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		j.T.Fatal(err)
	}
	return s
}

// start runs the program once, in an empty state directory unless it has one of its own.
func (s *supervised) start() (status int, output string) {
	d := s.deadlyProgram
	if d.Dir == "" {
		d.Dir = s.T.TempDir()
	}
	config, _ := json.Marshal(d)
	ctx, cancel := context.WithTimeout(s.T.Context(), harness.HangLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = append(os.Environ(), programVariable+"="+string(config))
	text, _ := cmd.CombinedOutput() // The status says it all.
	if ctx.Err() != nil {
		s.T.Errorf("%v for the program:\n%s", harness.ErrHung, text)
		return 1, string(text)
	}
	fmt.Fprintf(&s.Log, "--- %v\n%.3000s\n", cmd.ProcessState, text)
	return cmd.ProcessState.ExitCode(), string(text)
}

// keepStarting starts the program until it ends by itself, with or without an error.
func (s *supervised) keepStarting(most int) (deaths, status int, output string) {
	for ; deaths < most; deaths++ {
		if status, output = s.start(); status == 0 || status == 1 {
			break
		}
	}
	return deaths, status, output
}

// wantOnlyGood requires each good word once, and a letter for each of the others.
func (s *supervised) wantOnlyGood(convicted ...string) {
	s.T.Helper()
	var got, letters []string
	for _, r := range s.committed(s.out) {
		got = append(got, string(r.Value))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(s.good))) {
		s.T.Errorf("the output has %d words, and is not each of the %d good ones once", len(got), len(s.good))
	}
	for _, r := range s.committed(s.letters) {
		headers := map[string]string{}
		for _, h := range r.Headers {
			headers[h.Key] = string(h.Value)
		}
		var w word
		err := json.Unmarshal([]byte(headers["__weir.errors.input"]), &w)
		tracked := s.Shape != "file" && s.Shape != "flatten"
		if err != nil || headers["__streams.errors.exception"] != "weir.crashError" || headers["__weir.errors.step"] != "Obey" || tracked && !strings.Contains(string(r.Value), " "+w.Text+" ") {
			s.T.Errorf("a letter has the origin %q and the headers %q", r.Value, headers)
		}
		letters = append(letters, w.Text)
	}
	if slices.Sort(letters); !slices.Equal(letters, convicted) {
		s.T.Errorf("the letters are for %q, want %q", letters, convicted)
	}
}

// committed reads a topic up to a last record that it writes itself.
func (s *supervised) committed(topic harness.Topic) (records []*kgo.Record) {
	end := &kgo.Record{Value: []byte("end")}
	topic.Write(end)
	s.Job.Broker.AwaitCommitted(topic.Name, func(r *kgo.Record) bool {
		if r.Offset < end.Offset {
			records = append(records, r)
		}
		return r.Offset == end.Offset
	})
	return records
}
