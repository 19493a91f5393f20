package conn

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func optionsOf(t *testing.T, text string) ([]kgo.Opt, error) {
	p, err := parseProperties("bootstrap.servers=127.0.0.1:1\n" + text)
	if err != nil {
		t.Fatal(err)
	}
	return Options(spec.Cluster{Properties: p})
}

func TestWhatIsUnsupportedIsRefusedByNameWithoutThePassword(t *testing.T) {
	const (
		sasl   = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config="
		module = "org.apache.kafka.common.security.plain.PlainLoginModule "
		ssl    = "security.protocol=SSL\n"
		joined = "\\\nssl.key.password=hunter2"
	)
	for text, want := range map[string]string{
		"security.protocol=TLS":                             "security.protocol=TLS is not supported",
		"security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI": "sasl.mechanism=GSSAPI is not supported",
		"compression.type=brotli":                           "compression.type=brotli",
		"config.providers=file":                             "config.providers is not supported",
		"bootstrap.servers=":                                "no Kafka broker",
		ssl + "ssl.cipher.suites=X":                         "ssl.cipher.suites is not supported",
		ssl + "ssl.protocol=TLSv1":                          "ssl.protocol=TLSv1 ",
		ssl + "ssl.enabled.protocols=TLSv1.1":               "ssl.enabled.protocols=TLSv1.1",
		ssl + "ssl.keystore.type=PKCS11":                    "ssl.keystore.type=PKCS11",
		ssl + "ssl.keystore.key=hunter2":                    "no private key",
		ssl + "ssl.truststore.certificates=hunter2":         "no certificate",
		ssl + "ssl.keystore.key=k\nssl.keystore.location=l": "keep one",
		ssl + "ssl.endpoint.identification.algorithm=ldaps": "algorithm=ldaps",

		"security.protocol=SSL" + joined:              "the value of security.protocol",
		"bootstrap.servers=127.0.0.1:1" + joined:      "bootstrap server 1 of 1",
		"bootstrap.servers=h:1" + joined + "://h":     "bootstrap server 1 of 1",
		ssl + "ssl.keystore.location=absent" + joined: "ssl.keystore.location: no such file",

		sasl: "needs sasl.jaas.config",
		sasl + `com.sun.Krb5LoginModule required password="hunter2";`: "Krb5LoginModule",
		sasl + `hunter2 required;`:                                    "login module",
		sasl + module + `required password="hunter2";`:                "both a username and a password",
		sasl + module + `required username=u password="hunter2"`:      "semicolon",
		sasl + module + `required username=u password="hunter2;`:      "unclosed quote",
		sasl + module + `required username=u password "hunter2";`:     "name=value",
		sasl + module + `hunter2 username=u password=p;`:              "flag",
	} {
		if _, err := optionsOf(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSettingsReachTheClientAndOthersAreIgnored(t *testing.T) {
	opts, err := optionsOf(t, "bootstrap.servers=127.0.0.1:1, SSL://127.0.0.1:2\nclient.id=me\ncompression.type=zstd\nacks=0\nschema.registry.url=x")
	if err != nil {
		t.Fatal(err)
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	got := []any{client.OptValue(kgo.SeedBrokers), client.OptValue(kgo.ClientID), client.OptValue(kgo.RequiredAcks), client.OptValue(kgo.ProducerBatchCompression)}
	want := []any{[]string{"127.0.0.1:1", "127.0.0.1:2"}, "me", kgo.AllISRAcks(), []kgo.CompressionCodec{kgo.ZstdCompression()}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(kgo.Acks{}, kgo.CompressionCodec{})); diff != "" {
		t.Error(diff)
	}
}

func TestJAASHasKafkasQuotesAndComments(t *testing.T) {
	module, options, err := parseJAAS("a.B REQUIRED // one\n a = bare-word /* two */ b='it\\'s' c=\"\\101\\t//\" ;")
	if diff := cmp.Diff(map[string]string{"a": "bare-word", "b": "it's", "c": "A\t//"}, options); module != "a.B" || diff != "" || err != nil {
		t.Error(module, diff, err)
	}
}

func TestAnyPasswordSurvivesJAAS(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.String().Draw(t, "password")
		if _, options, err := parseJAAS(formatJAAS("PLAIN", "u", password)); options["password"] != password || err != nil {
			t.Fatalf("got %q, %v", options["password"], err)
		}
	})
}
