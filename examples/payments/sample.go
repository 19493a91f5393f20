package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

// sample is made up. It has one case of each of the pipeline's rules.
var sample = []struct{ topic, key, value string }{
	{"customers", "c1", `{"country":"France"}`},
	{"customers", "c2", `{"country":"Norway"}`},

	{"orders", "", `{"id":"o1","customer":"c1","amount":1530,"time":"2010-12-01T08:26:00Z"}`},
	{"orders", "", `{"id":"o1","customer":"c1","amount":1530,"time":"2010-12-01T08:26:00Z"}`},
	{"orders", "", `{"id":"o2","customer":"c1","amount":2200,"time":"2010-12-01T08:28:00Z"}`},
	{"orders", "", `{"id":"o3","customer":"c2","amount":999,"time":"2010-12-01T08:30:00Z"}`},
	{"orders", "", `{"id":"o4","customer":"c2","amount":4100,"time":"2010-12-01T08:32:00Z"}`},
	{"orders", "", `{"id":"o5","customer":"c9","amount":700,"time":"2010-12-01T08:33:00Z"}`},
	{"orders", "", `{"id":"o6","customer":"c2","amount":5000,"time":"2010-12-01T08:34:00Z"}`},
	{"orders", "", `{"id":"o7","customer":"c2","amou`},

	{"payments", "", `{"order":"o1","amount":1530,"time":"2010-12-01T08:31:00Z"}`},
	{"payments", "", `{"order":"o2","amount":2200,"time":"2010-12-01T08:31:40Z"}`},
	{"payments", "", `{"order":"o3","amount":999,"time":"2010-12-01T08:35:00Z"}`},
	{"payments", "", `{"order":"o6","amount":500,"time":"2010-12-01T08:36:00Z"}`},
	{"payments", "", `{"order":"o8","amount":120,"time":"2010-12-01T08:37:00Z"}`},
}

// runSample runs the pipeline to the end of the sample, and prints what it has written. Its
// broker is franz-go's kfake, which is also what the runner embeds when it is given none.
func runSample(ctx context.Context, options runner.Options, out io.Writer) (err error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, append([]string{"customers", "orders", "payments"}, outputs...)...))
	if err != nil {
		return err
	}
	defer broker.Close()
	options.BootstrapServers, options.ApplicationID = broker.ListenAddrs(), "payments"
	if options.StateDir, err = os.MkdirTemp("", "payments"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(options.StateDir)) }()

	client, err := kgo.NewClient(kgo.SeedBrokers(options.BootstrapServers...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	for _, r := range sample {
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: r.topic, Key: []byte(r.key), Value: []byte(r.value)}).FirstErr(); err != nil {
			return err
		}
	}

	p, s := beam.NewPipelineWithRoot()
	build(s, kafkaio.Cluster{BootstrapServers: options.BootstrapServers}, "", kafkaio.StopAtEnd())
	if _, err := runner.Run(ctx, p, options); err != nil {
		return err
	}
	return printSummary(ctx, client, out)
}
