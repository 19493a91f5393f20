package kafkaio_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/kafkaio"
)

func namedTopic(t *testing.T, name string, partitions int32) *topic {
	tp := openTopic(t, specOf(config(t, brokers.plain)), name)
	must(tp.admin.CreateTopic(t.Context(), partitions, 1, nil, name))
	tp.awaitPartitions(int(partitions))
	return tp
}

func TestAListAndAPatternAreReadToTheirEnds(t *testing.T) {
	home, prefix := config(t, brokers.plain), newName()
	eu, us, other := namedTopic(t, prefix+".eu", 3), namedTopic(t, prefix+".us", 1), namedTopic(t, prefix+".test", 1)
	eu.produce(rec(0, 0, "eu0"), rec(2, 1, "eu2"))
	us.produce(rec(0, 2, "us0"))
	other.produce(rec(0, 0, "test"))
	onEachRunner(t, func(t *testing.T, run job) {
		var listed, matched, later, none sink
		check(run(t, home, func(s beam.Scope) {
			end := kafkaio.StopAtEnd()
			listed.collect(s, kafkaio.ReadTopics(s.Scope("List"), plain(), []string{us.name, eu.name, us.name}, end))
			matched.collect(s, kafkaio.ReadPattern(s.Scope("Pattern"), plain(), prefix+`\..*`, kafkaio.Except(`.*test`), end))
			later.collect(s, kafkaio.ReadPattern(s.Scope("Later"), plain(), prefix+`\..*`, kafkaio.StartAt(at(1)), end))
			none.collect(s, kafkaio.ReadPattern(s.Scope("None"), plain(), prefix, end))
		}))
		if got := []string{listed.values(), matched.values(), later.values(), none.values()}; !slices.Equal(got, []string{"eu0 eu2 us0", "eu0 eu2 us0", "eu2 us0", ""}) {
			t.Errorf("read %q", got)
		}
		for _, r := range matched.all() {
			if got := fmt.Sprint(r.Topic, r.Partition); got != prefix+"."+string(r.Value) {
				t.Errorf("%s is said to be from %s", r.Value, got)
			}
		}
		wantError(t, run(t, home, func(s beam.Scope) {
			new(sink).collect(s, kafkaio.ReadTopics(s, plain(), []string{eu.name, "absent"}, kafkaio.StopAtEnd()))
		}), `"absent"`, "does not exist")
	})
}

func TestAListedTopicThatIsDeniedOrAMatchingOneThatCannotBeReadFailsTheJob(t *testing.T) {
	home := config(t, brokers.saslTLS, login("PLAIN", "admin"))
	tp := limitedTopic(t, home)
	onEachRunner(t, func(t *testing.T, run job) {
		wantError(t, run(t, home, func(s beam.Scope) {
			new(sink).collect(s, kafkaio.ReadTopics(s, withSASL(kafkaio.Plain("nobody", password)), []string{tp.name}))
		}), tp.name, "denied")
		wantError(t, run(t, home, func(s beam.Scope) {
			new(sink).collect(s, kafkaio.ReadPattern(s, withSASL(kafkaio.Plain("guest", password)), tp.name))
		}), tp.name, "denied")
	})
}

// copyPattern copies a pattern until the test ends. It returns the function that waits for just these values in the copy.
func copyPattern(t *testing.T, run job, home string, from kafkaio.Cluster, pattern string, last func() *topic) (await func(values string)) {
	out, done := limitedTopic(t, home), make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() {
		done <- run(t, home, func(s beam.Scope) {
			kafkaio.Write(s, kafkaio.Cluster{ClientConfig: home}, out.name, beam.ParDo(s, failAtStop, kafkaio.ReadPattern(s, from, pattern)))
		})
	})
	t.Cleanup(func() {
		if strings.HasSuffix(t.Name(), "weir") { // Nothing but the last record ends a job on Prism.
			running.Wait()
		}
	})
	return func(values string) {
		t.Helper()
		if values == "stop" {
			last().produce(rec(0, 0, "stop"))
			wantError(t, <-done, errStop.Error())
			return
		}
		var got []string
		eventually(t, values, func() bool {
			got = slices.Sorted(slices.Values(strings.Fields(valuesOf(out.contents()))))
			return len(got) >= len(strings.Fields(values)) || len(done) > 0
		})
		if len(done) > 0 {
			t.Fatalf("the job has ended: %v", <-done)
		} else if strings.Join(got, " ") != values {
			t.Fatalf("the copy has %q, want %q", got, values)
		}
	}
}

func TestAnEndlessPatternFollowsTopicsThatComeAndGo(t *testing.T) {
	onEachRunner(t, func(t *testing.T, run job) {
		t.Parallel()
		prefix := newName()
		var first *topic
		await := copyPattern(t, run, config(t, brokers.plain), plain(), prefix+`\..*`, func() *topic { return first })
		first = namedTopic(t, prefix+".first", 2)
		first.produce(rec(0, 0, "a"), rec(1, 0, "b"))
		await("a b")
		second := namedTopic(t, prefix+".second", 1)
		second.produce(rec(0, 0, "c"), rec(0, 0, "d"))
		await("a b c d")

		must(second.admin.DeleteTopic(t.Context(), second.name))
		first.produce(rec(0, 0, "e"))
		await("a b c d e")
		namedTopic(t, second.name, 1).produce(rec(0, 0, "f"))
		await("a b c d e f")
		await("stop")
	})
}

func TestAPatternDoesWithoutATopicWhileThatIsDenied(t *testing.T) {
	onEachRunner(t, func(t *testing.T, run job) {
		t.Parallel()
		home := config(t, brokers.saslTLS, login("PLAIN", "admin"))
		kept, denied := limitedTopic(t, home), limitedTopic(t, home)
		acl := func(tp *topic) *kadm.ACLBuilder {
			return kadm.NewACLs().Allow("User:nobody").AllowHosts("*").Topics(tp.name).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead)
		}
		must(kept.admin.CreateACLs(t.Context(), acl(kept)))
		must(kept.admin.CreateACLs(t.Context(), acl(denied)))
		reader := withSASL(kafkaio.Plain("nobody", password))
		await := copyPattern(t, run, home, reader, kept.name+"|"+denied.name, func() *topic { return kept })
		kept.produce(rec(0, 0, "a"))
		denied.produce(rec(0, 0, "b"))
		await("a b")

		must(kept.admin.DeleteACLs(t.Context(), acl(denied)))
		eventually(t, "the denial", func() bool {
			_, err := kafkaio.Partitions(t.Context(), reader, denied.name)
			return err != nil
		})
		denied.produce(rec(0, 0, "")) // This ends a fetch that was still allowed.
		kept.produce(rec(0, 0, "c"))
		await("a b c")
		denied.produce(rec(0, 0, "e"))
		kept.produce(rec(0, 0, "d"))
		await("a b c d")

		must(kept.admin.CreateACLs(t.Context(), acl(denied)))
		await("a b c d e")
		await("stop")
	})
}

func TestRecordsGoToTheTopicsAndPartitionsThatTheyName(t *testing.T) {
	home := config(t, brokers.plain)
	onEachRunner(t, func(t *testing.T, run job) {
		wide, narrow := newTopic(t, 5), newTopic(t, 1)
		writing := func(opts []kafkaio.WriteOption, records ...kafkaio.Record) error {
			return run(t, home, func(s beam.Scope) {
				kafkaio.WriteTopics(s, plain(), []string{wide.name, narrow.name}, beam.CreateList(s, records), opts...)
			})
		}
		chosen := []kafkaio.WriteOption{kafkaio.ToPartition()}
		// The murmur2 of foobar, less the sign bit, is 1357151166.
		check(writing(nil, kafkaio.Record{Topic: wide.name, Partition: 3, Key: []byte("foobar"), Value: []byte("hashed")}, kafkaio.Record{Topic: narrow.name, Partition: 3, Value: []byte("other")}))
		check(writing(chosen, kafkaio.Record{Topic: wide.name, Partition: 4, Key: []byte("foobar"), Value: []byte("keyed")}, kafkaio.Record{Topic: wide.name, Value: []byte("zero")}))
		var got []string
		for _, r := range append(wide.contents(), narrow.contents()...) {
			got = append(got, fmt.Sprintf("%s %t %d", r.Value, r.Topic == wide.name, r.Partition))
		}
		if slices.Sort(got); !slices.Equal(got, []string{"hashed true 1", "keyed true 4", "other false 0", "zero true 0"}) {
			t.Errorf("wrote %q", got)
		}

		wantError(t, writing(nil, kafkaio.Record{Topic: "else\x1b"}), `"else\x1b", which is not among those of its write`, "dlq.EndInTopics")
		wantError(t, writing(chosen, kafkaio.Record{Topic: narrow.name, Partition: 1}), "Partition is 1", "partitions 0 to 0")
		wantError(t, writing(chosen, kafkaio.Record{Topic: wide.name, Partition: -1}), "Partition is -1", "partitions 0 to 4")
	})
}
