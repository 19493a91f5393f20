package kafkaio_test

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

func anyToken(context.Context) (kafkaio.Token, error) { return kafkaio.Token{Value: secret}, nil }

var withToken = kafkaio.OAuthBearer("any", anyToken)

func TestABadDeclarationOfACallbackPanics(t *testing.T) {
	for want, declare := range map[string]func(){
		"named any is declared already": func() { kafkaio.OAuthBearer("any", anyToken) },
		"the function is nil":           func() { kafkaio.OAuthBearer("other", nil) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				err, _ := recover().(error)
				wantError(t, err, "kafkaio.OAuthBearer", want)
			}()
			declare()
		})
	}
}

func TestAReadOnAnotherRunnerOutlastsRefusedLogins(t *testing.T) {
	fake := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(fake.Close)
	var refusals atomic.Int64
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		answer := request.ResponseKind()
		login, isLogin := answer.(*kmsg.SASLAuthenticateResponse)
		if isLogin {
			login.SessionLifetimeMillis = 1 // Every request then needs a new login.
			if refusals.Add(-1) >= 0 {
				login.ErrorCode = kerr.SaslAuthenticationFailed.Code
			}
		}
		return answer, nil, isLogin || request.Key() == kmsg.SASLHandshake.Int16()
	})
	tp := newTopicOn(t, spec.Cluster{Servers: fake.ListenAddrs()}, 1, nil)
	for _, key := range []string{"a", "b"} {
		tooLargeToShareAFetch := make([]byte, 700<<10)
		must(rand.Read(tooLargeToShareAFetch))
		tp.produce(&kgo.Record{Key: []byte(key), Value: tooLargeToShareAFetch})
	}
	var keys string
	err := onPrism(t, func(s beam.Scope) {
		cluster := kafkaio.Cluster{BootstrapServers: fake.ListenAddrs(), SASL: withToken}
		hooked(s, kafkaio.Read(s, cluster, tp.name, kafkaio.StopAtEnd()), func(r kafkaio.Record) {
			if keys += string(r.Key); keys == "a" {
				refusals.Store(6)
			}
		})
	})
	if keys != "ab" || err != nil || refusals.Load() > 0 {
		t.Errorf("read %q with %d refusals left: %v", keys, refusals.Load(), err)
	}
}
