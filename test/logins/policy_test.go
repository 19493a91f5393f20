//go:build kafka

package logins

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

var omission = regexp.MustCompile(`created without it" topic=\S+-test-\w+-(\S+) setting="([\w.]+)=\d+" cost=".+" refusal=".+"`)

func (s shop) omissions() (all []string) {
	for _, m := range omission.FindAllStringSubmatch(s.Log.String(), -1) {
		all = append(all, m[1]+" "+m[2])
	}
	return slices.Sorted(slices.Values(all))
}

func (s shop) plainConfig() clientConfig {
	return newConfig(s.T, "security.protocol=PLAINTEXT", "bootstrap.servers="+s.Broker.Addr)
}

func TestTopicsGetWhatAPolicyAllows(t *testing.T) {
	for service, omitted := range map[string][]string{
		"confluent":  nil,
		"serverless": {"resume segment.bytes", "shuffle segment.bytes", "state segment.bytes", "weir-status segment.bytes", "weir-status segment.ms"},
		"small":      {"resume max.message.bytes", "shuffle max.message.bytes", "state max.message.bytes"},
	} {
		t.Run(service, func(t *testing.T) {
			s := newShop(t, service)
			s.build(s.Cluster())
			stop := s.Stream()
			s.in.WriteText(0, "first", "bad")
			s.out.AwaitText("first")
			s.letters.Await(1)
			s.Broker.AwaitCommitted(s.id+"-weir-status", func(*kgo.Record) bool { return true })
			stop()
			for topic, needed := range map[string]string{
				"-shuffle": "cleanup.policy=delete retention.ms=-1 retention.bytes=-1",
				"-resume":  "cleanup.policy=delete retention.ms=-1 retention.bytes=-1",
				"-state":   "cleanup.policy=compact delete.retention.ms=86400000",
			} {
				have := must(conn.TopicSettings(t.Context(), s.Broker.Client, s.id+topic))
				for setting := range strings.FieldsSeq(needed) {
					if name, value, _ := strings.Cut(setting, "="); have[name] != value {
						t.Errorf("%s has %s=%s", topic, name, have[name])
					}
				}
			}

			// A later start accepts the topics, and so do the commands, one of which makes the ledger.
			mended.Store(true)
			s.weir(s.plainConfig(), "dlq resume", 0, "1  resumed")
			stop = s.Stream()
			s.in.WriteText(1, "first", "second")
			s.out.AwaitText("first", "bad", "second")
			stop()
			if diff := cmp.Diff(omitted, s.omissions()); diff != "" {
				t.Errorf("the warnings (-want +got):\n%s", diff)
			}
			s.weir(s.plainConfig(), "app reset --yes", 0, s.id+"-shuffle", s.id+"-state", s.id+"-resume")
		})
	}
}

func TestASettingThatKeepsRecordsIsNeverGivenUp(t *testing.T) {
	s := newShop(t, "forgetful")
	s.build(s.Cluster())
	s.Fails(s.ShuffleTopic(), "cleanup.policy=delete, retention.bytes=-1, retention.ms=-1", "2 partitions", "retention.ms is out of range")
	if slices.Contains(s.Broker.Topics(s.id), s.ShuffleTopic()) {
		t.Error("the shuffle topic was created")
	}
}

func TestARefusedLedgerSaysHowToMakeIt(t *testing.T) {
	s := newShop(t, "forgetful")
	s.Opts.ApplicationID = strings.TrimPrefix(s.id, "forgetful-")
	t.Cleanup(func() { s.Opts.ApplicationID = s.id })
	stop := s.build(s.Cluster()).Stream()
	s.in.WriteText(0, "bad")
	s.letters.Await(1)
	stop()
	s.weir(s.plainConfig(), "dlq replay", 1, "one partition and cleanup.policy=compact", "no compaction")
}
