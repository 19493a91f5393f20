package conn

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/kafka/testpki"
)

func mustOptions(t *testing.T, c spec.Cluster) []kgo.Opt {
	t.Helper()
	opts, err := Options(c)
	if err != nil {
		t.Fatal(err)
	}
	return opts
}

func TestEveryPartOfAFileThatIsBeingWrittenKeepsTheLastGoodLogin(t *testing.T) {
	dir := t.TempDir()
	ca := write(t, filepath.Join(dir, "ca.pem"), string(testpki.New().Cert))
	text := func(password string) string {
		return "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n" + plainJAAS + `username=u password="` + password + "\";\nbootstrap.servers=127.0.0.1:1\nssl.ca.location=" + ca
	}
	var log strings.Builder
	c := spec.Cluster{File: write(t, filepath.Join(dir, "client.properties"), text("hunter2")), Log: slog.New(slog.NewTextHandler(&log, nil))}
	early := mustOptions(t, c)
	next := text("hunter3")
	for n := range len(next) + 1 {
		write(t, c.File, next[:n])
		want := "\x00u\x00hunter2"
		if n == len(next) {
			want = "\x00u\x00hunter3"
		}
		for _, opts := range [][]kgo.Opt{early, mustOptions(t, c)} {
			if got, err := firstMessage(t.Context(), t, opts); got != want || err != nil {
				t.Fatalf("with %q: got %q, %v", next[:n], got, err)
			}
		}
	}
	if strings.Count(log.String(), "security.protocol is no longer SASL_SSL") != 1 || strings.Contains(log.String(), "hunter") {
		t.Errorf("the log:\n%s", &log)
	}
}

// greeter tells each client the name in its certificate.
func greeter(t *testing.T, own testpki.Pair) (address string) {
	certificate, err := tls.X509KeyPair(own.Cert, own.Key)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			if secure := c.(*tls.Conn); secure.Handshake() == nil {
				fmt.Fprint(c, secure.ConnectionState().PeerCertificates[0].Subject.CommonName)
			}
			c.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAnOpenClientDialsWithThePresentStores(t *testing.T) {
	old, next := testpki.New(), testpki.New()
	oldBroker, nextBroker := greeter(t, old.Issue("broker")), greeter(t, next.Issue("broker"))
	for name, settings := range map[string]string{
		"Java":        "ssl.truststore.type=PEM\nssl.truststore.location=@/ca/ca.pem\nssl.keystore.type=PEM\nssl.keystore.location=@/own.pem",
		"librdkafka":  "ssl.ca.location=@/ca/ca.pem\nssl.certificate.location=@/own.pem\nssl.key.location=@/own.pem",
		"a directory": "ssl.ca.location=@/ca\nssl.keystore.type=PEM\nssl.keystore.location=@/own.pem\nssl.endpoint.identification.algorithm=none",
	} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, "ca"), 0o700); err != nil {
			t.Fatal(err)
		}
		ca, own := write(t, filepath.Join(dir, "ca", "ca.pem"), string(old.Cert)), write(t, filepath.Join(dir, "own.pem"), string(old.Issue("first").Both()))
		file := write(t, filepath.Join(dir, "client.properties"), "security.protocol=SSL\n"+strings.ReplaceAll(settings, "@", dir))
		client, err := kgo.NewClient(mustOptions(t, spec.Cluster{Servers: []string{oldBroker}, File: file, Log: slog.New(slog.DiscardHandler)})...)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		for _, step := range []struct{ file, content, broker, want string }{
			{ca, string(old.Cert), nextBroker, "unknown authority"},
			{own, "", oldBroker, "first"},
			{own, string(old.Issue("second").Both()), oldBroker, "second"},
			{ca, string(next.Cert) + string(old.Cert[:200]), oldBroker, "second"},
			{ca, string(next.Cert), nextBroker, "second"},
			{ca, string(next.Cert), oldBroker, "unknown authority"},
		} {
			write(t, step.file, step.content)
			var seen []byte
			c, err := client.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error))(t.Context(), "tcp", step.broker)
			if err == nil {
				seen, err = io.ReadAll(c)
				c.Close()
			}
			if !strings.Contains(fmt.Sprint(string(seen), err), step.want) || err != nil && !IsLoginFailure(err) {
				t.Errorf("%s: got %q and %v, want %q", name, seen, err, step.want)
			}
		}
	}
}

func TestAPipeIsReadOnce(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	fmt.Fprint(w, "bootstrap.servers=127.0.0.1:1\n"+plainLogin+"sasl.username=u\nsasl.password=p")
	w.Close()
	var log strings.Builder
	c := spec.Cluster{File: fmt.Sprint("/dev/fd/", r.Fd()), Log: slog.New(slog.NewTextHandler(&log, nil))}
	for range 2 {
		if got, err := firstMessage(t.Context(), t, mustOptions(t, c)); got != "\x00u\x00p" || err != nil || log.Len() > 0 {
			t.Errorf("got %q, %v, and the log %q", got, err, &log)
		}
	}
	// The command also looks there for a Schema Registry's settings.
	if p, err := ReadProperties(c.File); p["sasl.username"] != "u" || err != nil {
		t.Errorf("another reader got %q, %v", p, err)
	}
}

func TestAFileThatIsCutShortNeverWeakensAConnection(t *testing.T) {
	dir := t.TempDir()
	ca := write(t, filepath.Join(dir, "ca.pem"), string(testpki.New().Cert))
	write(t, filepath.Join(dir, "another.pem"), string(testpki.New().Cert))
	defer func(linked func(OAuthClient) TokenFunc) { ClientCredentials = linked }(ClientCredentials)
	ClientCredentials = func(OAuthClient) TokenFunc { return nil }
	const (
		ssl    = "security.protocol=SSL\n"
		client = bearerLogin + oauthClientID + "=a\n" + oauthClientSecret + "=b\n"
	)
	for _, c := range []struct{ kept, lost string }{
		{ssl + "ssl.endpoint.identification.algorithm=", "https"},
		{ssl + "ssl.ca.location=" + dir, "/ca.pem"},
		{bearerLogin + oauthEndpoint + "=file:/token\n", bearerJAAS + "extension_a=1;"},
		{ssl, "ssl.enabled.protocols=TLSv1.3"},
		{client + oauthEndpoint + "=https://127.0.0.1:1", "234/token"},
		{client + oauthEndpoint + "=https://127.0.0.1:1\n", "https.ca.location=" + ca},
		{client + oauthEndpoint + "=https://127.0.0.1:1\nhttps.ca.location=" + dir, "/ca.pem"},
	} {
		var log strings.Builder
		w := watch(spec.Cluster{File: write(t, filepath.Join(t.TempDir(), "client.properties"), c.kept+c.lost), Log: slog.New(slog.NewTextHandler(&log, nil))})
		whole, err := w.current()
		if err != nil {
			t.Fatal(err)
		}
		write(t, w.path, c.kept)
		if r, _ := w.current(); r != whole || !strings.Contains(log.String(), "restart the program") {
			t.Errorf("%q was taken without its end, %q; the log: %s", c.kept, c.lost, &log)
		}
		write(t, w.path, "client.id=next\n"+c.kept+c.lost)
		if r, _ := w.current(); r.get("client.id") != "next" {
			t.Errorf("%q was not taken when it was whole again; the log: %s", c.kept+c.lost, &log)
		}
	}
}
