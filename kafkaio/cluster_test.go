package kafkaio_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
)

// wantNoPassword also knows the forms that bytes take: base64, hexadecimal and decimal.
func wantNoPassword(t *testing.T, where, text string) {
	t.Helper()
	for _, form := range []string{secret, "aHVudGVy", fmt.Sprintf("%x", secret), "104 117 110 116"} {
		if strings.Contains(text, form) {
			t.Errorf("%s holds the password as %q", where, form)
		}
	}
}

func TestAClusterNeverPrintsItsPassword(t *testing.T) {
	cluster := withSASL(kafkaio.Plain("admin", password))
	var out strings.Builder
	for _, v := range []any{cluster, &cluster, cluster.SASL, &cluster.SASL} {
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		for _, verb := range "vTtbcdoOqxXUeEfFgGspw" {
			for _, flag := range []string{"%", "%+", "%#"} {
				fmt.Fprintf(&out, flag+string(verb), v)
				fmt.Fprintf(&out, flag+string(verb), struct{ hidden any }{v})
			}
		}
	}
	wantNoPassword(t, "the output", out.String())
	if !strings.Contains(out.String(), brokers.saslTLS) || !strings.Contains(out.String(), "PLAIN as admin") {
		t.Error("the output names no broker or no user")
	}
}

func TestMistakesAreRefusedWhileThePipelineIsBuilt(t *testing.T) {
	read := func(cluster kafkaio.Cluster, topic string, opts ...kafkaio.ReadOption) func(beam.Scope) {
		return func(s beam.Scope) { kafkaio.Read(s, cluster, topic, opts...) }
	}
	for want, build := range map[string]func(beam.Scope){
		"no Kafka broker is named":  read(kafkaio.Cluster{}, "t"),
		"no such file":              read(kafkaio.Cluster{ClientConfig: brokers.pki.path("absent")}, "t"),
		"both TLS.CertFile and":     read(kafkaio.Cluster{TLS: &kafkaio.TLS{CertFile: "c"}}, "t"),
		"not in PEM format":         read(kafkaio.Cluster{TLS: &kafkaio.TLS{CAFile: brokers.pki.path("trust.jks")}}, "t"),
		"sasl.mechanism=GSSAPI":     read(fromFile(t, brokers.plain, "security.protocol=SASL_SSL"), "t"),
		"a topic's name has":        read(plain(), "a/b"),
		"more than one of StartAt":  read(plain(), "t", kafkaio.StartAtLatest(), kafkaio.StartAt(base)),
		"OutOfOrder(-1s)":           read(plain(), "t", kafkaio.OutOfOrder(-time.Second)),
		"IdleTimeout(0s)":           read(plain(), "t", kafkaio.IdleTimeout(0)),
		"MaxAhead(0s)":              read(plain(), "t", kafkaio.MaxAhead(0)),
		"MaxJump(-1s)":              read(plain(), "t", kafkaio.MaxJump(-time.Second)),
		"nil function":              read(plain(), "t", kafkaio.EventTime(nil)),
		"an option is a zero value": read(plain(), "t", kafkaio.ReadOption{}),
		"not kafkaio.Record":        func(s beam.Scope) { kafkaio.Write(s, plain(), "t", beam.Create(s, "text")) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				err, _ := recover().(error)
				wantError(t, err, "kafkaio.", want)
			}()
			build(beam.NewPipeline().Root())
		})
	}
}
