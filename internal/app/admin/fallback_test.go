package admin

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// These services answer as no Apache Kafka does. test/logins has the topic policies that one can have.
func TestAServiceThatIsUnlikeKafka(t *testing.T) {
	// fixedTombstones refuses the setting, and says in a trial that it would have this value.
	fixedTombstones := func(value string) func(kmsg.Request) kmsg.Response {
		return func(request kmsg.Request) kmsg.Response {
			create, ok := request.(*kmsg.CreateTopicsRequest)
			if !ok {
				return nil
			}
			topic := kmsg.CreateTopicsResponseTopic{Topic: create.Topics[0].Topic}
			if create.ValidateOnly {
				topic.Configs = []kmsg.CreateTopicsResponseTopicConfig{{Name: tombstoneSetting, Value: &value}}
			} else if slices.ContainsFunc(create.Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == tombstoneSetting }) {
				topic.ErrorCode = kerr.PolicyViolation.Code
			} else {
				return nil
			}
			return &kmsg.CreateTopicsResponse{Version: create.Version, Topics: []kmsg.CreateTopicsResponseTopic{topic}}
		}
	}
	reports := func(configs ...kmsg.DescribeConfigsResponseResourceConfig) func(kmsg.Request) kmsg.Response {
		return func(request kmsg.Request) kmsg.Response {
			describe, ok := request.(*kmsg.DescribeConfigsRequest)
			if !ok {
				return nil
			}
			topic := kmsg.DescribeConfigsResponseResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: describe.Resources[0].ResourceName, Configs: configs}
			return &kmsg.DescribeConfigsResponse{Version: describe.Version, Resources: []kmsg.DescribeConfigsResponseResource{topic}}
		}
	}
	for want, service := range map[string]func(kmsg.Request) kmsg.Response{
		"error: <nil>": fixedTombstones("86400000"),
		"to lose no records (cleanup.policy=compact, delete.retention.ms=86400000)": fixedTombstones("3600000"),
		"shop-shuffle has retention.ms=604800000, and needs -1":                     reports(kmsg.DescribeConfigsResponseResourceConfig{Name: "retention.ms", Value: new("604800000")}),
		`may be ignoring it" topic=shop-shuffle setting="retention.ms=-1"`:          reports(),
	} {
		broker, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			t.Fatal(err)
		}
		defer broker.Close()
		broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			broker.KeepControl()
			answer := service(request)
			return answer, nil, answer != nil
		})
		var said strings.Builder
		client, err := conn.Connect(t.Context(), spec.Cluster{Servers: broker.ListenAddrs(), Log: slog.New(slog.NewTextHandler(&said, nil))})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		_, err = EnsureTopics(t.Context(), client, "shop", 1, 0)
		if fmt.Fprint(&said, "error: ", err); !strings.Contains(said.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &said)
		}
	}
}
