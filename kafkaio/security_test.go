package kafkaio_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

// quotedPassword is password, escaped for JAAS and then for a properties file.
const quotedPassword = `"` + secret + ` \\"\\\\=;#"`

// config writes a client.properties, in which @ stands for the directory of the certificates.
func config(t *testing.T, server string, lines ...string) string {
	text := strings.ReplaceAll(strings.Join(append(lines, "bootstrap.servers="+server), "\n"), "@", brokers.pki.dir+"/")
	path := filepath.Join(t.TempDir(), "client.properties")
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

const (
	trustPEM    = "ssl.truststore.type=PEM\nssl.truststore.location=@ca.crt"
	keysPEM     = "ssl.keystore.type=PEM\nssl.keystore.location=@client.pem\nssl.key.password=" + keyPassword
	mutualTLS   = "security.protocol=SSL\n" + trustPEM + "\n" + keysPEM
	anyHostName = "ssl.endpoint.identification.algorithm="
)

func login(mechanism, user string) string {
	module := "scram.ScramLoginModule"
	if mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	return "security.protocol=SASL_SSL\n" + trustPEM + "\nsasl.mechanism=" + mechanism +
		"\nsasl.jaas.config=org.apache.kafka.common.security." + module + " required \\\n  username='" + user + "' \\\n  password=" + quotedPassword + ";"
}

func fromFile(t *testing.T, server string, lines ...string) kafkaio.Cluster {
	return kafkaio.Cluster{ClientConfig: config(t, server, lines...)}
}

func withSASL(sasl kafkaio.SASL) kafkaio.Cluster {
	return kafkaio.Cluster{BootstrapServers: []string{brokers.saslTLS}, TLS: &kafkaio.TLS{CAFile: brokers.pki.path("ca.crt")}, SASL: sasl}
}

func withCertificate(name string) kafkaio.Cluster {
	path := brokers.pki.path
	return kafkaio.Cluster{
		BootstrapServers: []string{brokers.mutualTLS},
		TLS:              &kafkaio.TLS{CAFile: path("ca.crt"), CertFile: path(name + ".crt"), KeyFile: path(name + ".key")},
	}
}

func specOf(path string) spec.Cluster {
	return spec.Cluster{Properties: must(conn.ReadProperties(path))}
}

func limitedTopic(t *testing.T, path string) *topic {
	return newTopicOn(t, specOf(path), 1, map[string]*string{"max.message.bytes": kadm.StringPtr("2000")})
}

func unusedAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// byName is a name for the address that the server's certificate does not have.
func byName(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

func continued(pem []byte) string {
	return strings.ReplaceAll(strings.TrimSpace(string(pem)), "\n", " \\\n  ")
}

func TestEveryWayToAuthenticateConnects(t *testing.T) {
	p := brokers.pki
	tls := func(lines ...string) kafkaio.Cluster {
		return fromFile(t, brokers.mutualTLS, append(lines, "security.protocol=ssl")...)
	}
	const storePasswords = "ssl.keystore.password=" + storePassword + "\nssl.truststore.password=" + storePassword
	overridden := withSASL(kafkaio.ScramSHA512("admin", password))
	overridden.ClientConfig = config(t, unusedAddress(), login("PLAIN", "nobody"), "ssl.truststore.location=@stranger.crt")

	for tp, clusters := range map[*topic]map[string]kafkaio.Cluster{
		limitedTopic(t, config(t, brokers.saslTLS, login("PLAIN", "admin"))): {
			"PLAIN from options":         withSASL(kafkaio.Plain("admin", password)),
			"SCRAM-SHA-256 from options": withSASL(kafkaio.ScramSHA256("admin", password)),
			"SCRAM-SHA-512 from options": withSASL(kafkaio.ScramSHA512("admin", password)),
			"PLAIN from a file":          fromFile(t, brokers.saslTLS, login("PLAIN", "admin")),
			"SCRAM-SHA-256 from a file":  fromFile(t, brokers.saslTLS, login("SCRAM-SHA-256", "admin")),
			"SCRAM-SHA-512 from a file":  fromFile(t, "SASL_SSL://"+brokers.saslTLS, login("SCRAM-SHA-512", "admin")),
			"options over a file":        overridden,
		},
		limitedTopic(t, config(t, brokers.mutualTLS, mutualTLS)): {
			"mutual TLS from options": withCertificate("client"),
			"an encrypted PEM key":    tls(mutualTLS),
			"TLS 1.2":                 tls(mutualTLS, "ssl.enabled.protocols=TLSv1.2,TLSv1.1"),
			"PEM text": tls("ssl.keystore.type=PEM", "ssl.truststore.type=PEM", "ssl.truststore.certificates="+continued(p.ca.certPEM()),
				"ssl.keystore.key="+continued(p.client.keyPEM()), "ssl.keystore.certificate.chain="+continued(p.client.certPEM())),
			"PKCS12": tls(storePasswords, "ssl.keystore.type=PKCS12", "ssl.keystore.location=@client.p12",
				"ssl.truststore.type=PKCS12", "ssl.truststore.location=@trust.p12"),
			"one PKCS12 file as both stores": tls(storePasswords, "ssl.keystore.location=@client.p12", "ssl.truststore.location=@client.p12"),
			"JKS": tls(storePasswords, "ssl.key.password="+keyPassword,
				"ssl.keystore.location=@client.jks", "ssl.truststore.location=@trust.jks"),
			"a JKS trust store without its password": tls(keysPEM, "ssl.truststore.location=@trust.jks"),
			"any host name":                          fromFile(t, byName(brokers.mutualTLS), mutualTLS, anyHostName),
		},
	} {
		for name, cluster := range clusters {
			if limit, err := kafkaio.MaxRecordSize(t.Context(), cluster, tp.name); limit != 2000 || err != nil {
				t.Errorf("%s: MaxRecordSize = %d, %v; want 2000", name, limit, err)
			}
		}
	}
}

func TestAFailedConnectionNamesItsCause(t *testing.T) {
	const distrust = "ssl.truststore.location=@stranger.crt"
	tls := func(lines ...string) kafkaio.Cluster {
		return fromFile(t, brokers.mutualTLS, append([]string{mutualTLS}, lines...)...)
	}
	for name, c := range map[string]struct {
		cluster kafkaio.Cluster
		want    string
	}{
		"nothing listens":          {fromFile(t, unusedAddress()), "unreachable"},
		"wrong PLAIN password":     {withSASL(kafkaio.Plain("admin", secret)), wrongPassword},
		"wrong SCRAM password":     {withSASL(kafkaio.ScramSHA256("admin", secret)), wrongPassword},
		"no login":                 {withSASL(kafkaio.SASL{}), "may need SASL"},
		"plaintext to TLS":         {fromFile(t, brokers.mutualTLS), "security.protocol"},
		"TLS to plaintext":         {fromFile(t, brokers.plain, mutualTLS), "security.protocol"},
		"no client certificate":    {fromFile(t, brokers.mutualTLS, "security.protocol=SSL", trustPEM), "client certificate"},
		"a stranger's certificate": {withCertificate("stranger"), "client certificate"},
		"an untrusted broker":      {tls(distrust), "unknown authority"},
		"untrusted under any name": {tls(distrust, anyHostName), "unknown authority"},
		"another host name":        {fromFile(t, byName(brokers.mutualTLS), mutualTLS), "certificate is not accepted"},
		"wrong PEM key password":   {tls("ssl.key.password=" + secret), "key store"},
		"no PEM key password":      {tls("ssl.key.password="), "ssl.key.password is not set"},
		"PEM under another type":   {tls("ssl.truststore.type=JKS"), "set ssl.truststore.type=PEM"},
		"wrong PKCS12 password": {
			tls("ssl.truststore.type=PKCS12", "ssl.truststore.location=@trust.p12", "ssl.truststore.password="+secret), "password incorrect"},
		"wrong JKS password": {
			tls("ssl.truststore.type=JKS", "ssl.truststore.location=@trust.jks", "ssl.truststore.password="+secret), "password is incorrect"},
		"wrong JKS key password": {
			tls("ssl.keystore.type=JKS", "ssl.keystore.location=@client.jks", "ssl.key.password="+secret), "check ssl.key.password"},
		"another's key": {
			tls("ssl.keystore.location=", "ssl.keystore.key="+continued(brokers.pki.server.keyPEM()),
				"ssl.keystore.certificate.chain="+continued(brokers.pki.client.certPEM())), "not that of the first certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kafkaio.MaxRecordSize(t.Context(), c.cluster, "t")
			wantError(t, err, c.want)
		})
	}
}

func TestAConfigurationThatMayNotBeDescribedHasKafkasDefaultLimit(t *testing.T) {
	tp := limitedTopic(t, config(t, brokers.saslTLS, login("PLAIN", "admin")))
	if limit, err := kafkaio.MaxRecordSize(t.Context(), withSASL(kafkaio.Plain("guest", password)), tp.name); limit != 1048588 || err != nil {
		t.Errorf("MaxRecordSize = %d, %v", limit, err)
	}
}
