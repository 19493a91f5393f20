package kafkaio_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

func TestTheRunnerNeedsNoAccessToASourceWithCredentialsOfItsOwn(t *testing.T) {
	admin := config(t, brokers.saslTLS, login("PLAIN", "admin"))
	// The first may describe the source, and the second may not even do that.
	for _, user := range []string{"guest", "nobody"} {
		t.Run(user, func(t *testing.T) {
			tp, id, out := limitedTopic(t, admin), "own-"+newName(), new(sink)
			tp.produce(rec(0, 0, "a"), rec(0, 0, "b"))
			acls := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Topics(id).Groups(id).TransactionalIDs(id).
				ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpAll)
			for _, created := range must(tp.admin.CreateACLs(t.Context(), acls)) {
				check(created.Err)
			}
			t.Cleanup(func() { must(tp.admin.DeleteACLs(context.Background(), acls)) })
			eventually(t, "the ACLs", func() bool {
				found := 0
				for _, described := range must(tp.admin.DescribeACLs(t.Context(), acls)) {
					found += len(described.Described)
				}
				return found == 3
			})

			p, s := beam.NewPipelineWithRoot()
			out.collect(s, kafkaio.Read(s, kafkaio.Cluster{ClientConfig: admin}, tp.name, kafkaio.StopAtEnd()))
			var logged strings.Builder
			if _, err := runner.Run(t.Context(), p, runner.Options{
				BootstrapServers: []string{brokers.saslTLS}, ClientConfig: config(t, brokers.saslTLS, login("PLAIN", user)),
				ApplicationID: id, Parallelism: 2, StateDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&logged, nil)),
			}); err != nil {
				t.Fatal(err)
			}
			wantValues(t, out, "a b")
			if strings.Count(logged.String(), "lag tools will not see") != 1 {
				t.Errorf("want one warning about lag tools in:\n%s", &logged)
			}
		})
	}
}
