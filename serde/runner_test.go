package serde_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns the keys, values and headers of each topic.
func contents(ctx context.Context, t *testing.T, client *kgo.Client) map[string]string {
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	must(t, err)
	all := map[string]string{}
	for name := range topics {
		topic, err := scan.Find(ctx, client, name)
		must(t, err)
		snapshot, err := topic.Snapshot(ctx, time.Minute)
		must(t, err)
		for r, err := range snapshot.Records(ctx) {
			must(t, err)
			all[name] += fmt.Sprintf("%s %s %s\n", r.Key, r.Value, r.Headers)
		}
	}
	return all
}

func TestARefusedLoginPausesTheRunnerAndReachesNoTopicAndNoLog(t *testing.T) {
	const login = "key:s3cr3t"
	ctx, s := t.Context(), newServer(t)
	var requests atomic.Int64
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refused := requests.Add(1) == 1
		if refused {
			http.Error(w, `{"error_code":401,"message":"not `+r.Header.Get("Authorization")+`"}`, http.StatusUnauthorized)
		}
		return refused
	})
	broker, err := embedded.Start(t.TempDir(), 0)
	must(t, err)
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.DefaultProduceTopic("in"))
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopics(ctx, 1, 1, nil, "in", "out", "dlq")
	must(t, err)
	prefix := s.prefix(orderSchema)
	must(t, client.ProduceSync(ctx, kgo.StringRecord(prefix+"\x02a\x00"), kgo.StringRecord(prefix), kgo.StringRecord(prefix+"\x02b\x00")).FirstErr())

	p, scope := beam.NewPipelineWithRoot()
	cluster, registry := kafkaio.Cluster{BootstrapServers: []string{broker.Addr()}}, s.registry().With("basic.auth.user.info", login)
	in := weir.Of[kafkaio.Record](scope, kafkaio.Read(scope, cluster, "in", kafkaio.StopAtEnd())).WithOrigin(dlq.KafkaOrigin).With(weir.EncodeElements())
	result := through(decodeOrder(registry), encodeJSON(registry, ""))(in).Result()
	kafkaio.Write(scope, cluster, "out", result.Output)
	dlq.Write(scope, cluster, "dlq", result.Failures)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	_, err = runner.Run(ctx, p, runner.Options{
		BootstrapServers: cluster.BootstrapServers, ApplicationID: "shop", StateDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	must(t, err)

	stored := contents(ctx, t, client)
	logged, err := os.ReadFile(log.Name())
	must(t, err)
	stored["the log"] = string(logged)
	equal(t, stored["out"], ` {"id":"a","cents":0} []`+"\n"+` {"id":"b","cents":0} []`+"\n")
	equal(t, strings.Count(stored["dlq"], "serde.payloadError"), 1)
	contains(t, stored["the log"], "not Basic [hidden]; check the login")
	equal(t, stored["shop-state"] != "", true)
	for place, text := range stored {
		if strings.Contains(text, "s3cr3t") || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(login))) {
			t.Errorf("the password is in %s", place)
		}
	}
}
