package conn

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
)

// firstMessage is what a client with the options sends to log in.
func firstMessage(ctx context.Context, t *testing.T, opts []kgo.Opt) (string, error) {
	client, err := kgo.NewClient(opts...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	_, first, err := client.OptValue(kgo.SASL).([]sasl.Mechanism)[0].Authenticate(ctx, "127.0.0.1:1")
	return string(first), err
}

func write(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	plainLogin  = "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\n"
	bearerLogin = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n"
	plainJAAS   = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	bearerJAAS  = "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
)

func TestEachSpellingOfALoginSendsTheSame(t *testing.T) {
	callback := rand.Text()
	if err := DeclareCallback(callback, func(context.Context) (Token, error) {
		return Token{Value: "t", Extensions: map[string]string{"b": "2"}}, nil
	}); err != nil {
		t.Fatal(err)
	}
	file := bearerLogin + oauthEndpoint + "=file:" + write(t, filepath.Join(t.TempDir(), "token"), utf8BOM+"t \r\n") + "\n"
	const registry = "schema.registry.ssl.keystore.location=x\nbasic.auth.user.info=a:b\nbearer.auth.client.secret=c\n"
	for want, spellings := range map[string][]string{
		"\x00key\x00a+b/c==": {
			plainLogin + "sasl.username=key\nsasl.password=a+b/c==\nsession.timeout.ms=45000\n" + registry,
			plainLogin + "sasl.mechanism=PLAIN\nsasl.username=key\n" + plainJAAS + `username="key" password="a+b/c==";`,
			strings.ReplaceAll(plainLogin+"sasl.username = key\nsasl.password = a+b/c==\n", "\n", "  \r\n"),
		},
		"n,,\x01auth=Bearer t\x01a=1\x01b=2\x01\x01": {
			file + bearerJAAS + `extension_a="1" extension_b="2";`,
			file + "sasl.oauthbearer.extensions=a=1, b=2\n" + registry,
			bearerLogin + loginHandler + "=" + callback + "\n" + bearerJAAS + `clientId=ignored extension_a="1" extension_b="old";`,
		},
	} {
		for _, text := range spellings {
			opts, err := optionsOf(t, text)
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			if got, err := firstMessage(t.Context(), t, opts); got != want || err != nil {
				t.Errorf("%q: got %q, %v", text, got, err)
			}
		}
	}
}

func TestABadLoginIsRefusedByNameWithoutItsSecret(t *testing.T) {
	const (
		endpoint = bearerLogin + oauthEndpoint + "=https://127.0.0.1:1/token\n"
		ssl      = "security.protocol=ssl\n"
	)
	for _, c := range [][2]string{
		{"security.protocol=SASL_SSL\nsasl.username=u\nsasl.password=hunter2", "needs sasl.mechanism"},
		{plainLogin + "sasl.mechanism=SCRAM-SHA-256", "sasl.mechanisms and sasl.mechanism contradict"},
		{plainLogin + "sasl.password=hunter2\n" + plainJAAS + `username=u password="hunter2x";`, "sasl.password and the password of sasl.jaas.config contradict"},
		{plainLogin + "sasl.password=hunter2", "both sasl.username and sasl.password"},
		{plainLogin + plainJAAS + "\\ \n username=u password=hunter2;", "a backslash must have no space after it"},
		{plainLogin + "sasl.username=u\nsasl.password=hunter2\n" + loginHandler + "=a.B", loginHandler + " is not supported"},
		{"metadata.broker.list=127.0.0.1:2", "metadata.broker.list and bootstrap.servers contradict"},
		{ssl + "ssl.ca.location=a\nssl.truststore.location=b", "ssl.ca.location and ssl.truststore.location contradict"},
		{ssl + "ssl.key.pem=hunter2\nssl.keystore.location=b", "ssl.key.pem and ssl.keystore.location contradict"},
		{ssl + "ssl.key.pem=hunter2\nssl.key.location=b", "ssl.key.location and ssl.key.pem contradict"},
		{ssl + "ssl.key.pem=hunter2", "ssl.key.pem gives is not in PEM format"},
		{ssl + "ssl.ca.location=absent\\\nssl.key.password=hunter2", "ssl.ca.location: no such file"},
		{ssl + "ssl.crl.location=a", "ssl.crl.location is not supported"},

		{bearerLogin, "needs " + oauthEndpoint},
		{endpoint, `import _ "github.com/weirstream/weir/kafkaio/oauth"`},
		{"security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM", `import _ "github.com/weirstream/weir/kafkaio/mskiam"`},
		{bearerLogin + loginHandler + "=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", "kafkaio/mskiam"},
		{bearerLogin + loginHandler + "=com.example.Absent", `at package level, where workers find it too: var login = kafkaio.OAuthBearer("com.example.Absent"`},
		{bearerLogin + loginHandler + "=a\\\nsasl.password=hunter2", "nor a token callback"},
		{bearerLogin + oauthEndpoint + "=ftp://u:hunter2@127.0.0.1", "is not of the form"},
		{endpoint + bearerJAAS + `clientsecret="hunter2";`, "the option clientsecret is not supported"},
		{endpoint + plainJAAS + ";", "PlainLoginModule is not supported for OAUTHBEARER"},
		{endpoint + "sasl.oauthbearer.method=default", "method=default is not supported"},
		{endpoint + "sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", "sasl.oauthbearer.grant.type"},
		{endpoint + oauthRetriever + "=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever", "JwtBearerJwtRetriever is not supported"},
		{endpoint + "sasl.oauthbearer.extensions=hunter2", "not a list of name=value"},
		{endpoint + "sasl.oauthbearer.extensions=a=1\n" + bearerJAAS + "extension_a=2;", "contradict"},
		{endpoint + "sasl.oauthbearer.client.secret=hunter2\n" + oauthClientSecret + "=hunter2x", "contradict"},
		{bearerLogin + oauthEndpoint + "=file:/t\nsasl.oauthbearer.assertion.file=a", "sasl.oauthbearer.assertion.file is not supported"},
	} {
		if _, err := optionsOf(t, c[0]); err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestEachLoginReadsTheTokensFile(t *testing.T) {
	jwt := func(life time.Duration) string {
		return "a." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(life).Unix())) + ".c"
	}
	first, second, path := jwt(time.Hour), jwt(2*time.Hour), filepath.Join(t.TempDir(), "token")
	opts, err := optionsOf(t, bearerLogin+oauthEndpoint+"=file://"+path)
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	ctx := withLog(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
	for _, step := range [][2]string{{jwt(-time.Hour), "the token expired at"}, {first, first}, {"", first}, {second[:10], first}, {second, second}} {
		write(t, path, step[0])
		if got, err := firstMessage(ctx, t, opts); !strings.Contains(fmt.Sprint(got, err), step[1]) {
			t.Errorf("with %q: got %q and %v, want %q", step[0], got, err, step[1])
		}
	}
	if strings.Count(log.String(), "keep the last good token") != 1 {
		t.Errorf("the log:\n%s", &log)
	}
}

func TestACallbacksNameIsItsOwn(t *testing.T) {
	name := rand.Text()
	for _, c := range [][2]string{{name, "<nil>"}, {name, "declared already"}, {"a b", "letters, digits"}, {"a.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", "a login that Weir has"}} {
		if err := DeclareCallback(c[0], nil); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestAFilesByteOrderMarkLosesNoSetting(t *testing.T) {
	if p, err := parseProperties(utf8BOM + "security.protocol=SSL"); p["security.protocol"] != "SSL" || err != nil {
		t.Errorf("got %q, %v", p, err)
	}
	if _, err := parseProperties("\xff\xfes\x00"); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("got %v", err)
	}
}
