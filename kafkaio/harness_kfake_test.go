//go:build !kafka

package kafkaio_test

import (
	"crypto/tls"
	"crypto/x509"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// kfake hangs up where Kafka answers that authentication failed.
const wrongPassword = "the user name or the password may be wrong"

func startBrokers(dir string) (stop func()) {
	p := brokers.pki
	own := []tls.Certificate{{Certificate: [][]byte{p.server.cert.Raw}, PrivateKey: p.server.key}}
	clients := x509.NewCertPool()
	clients.AddCert(p.ca.cert)

	open := must(embedded.Start(filepath.Join(dir, "plain"), 0))
	mutual := must(kfake.NewCluster(kfake.NumBrokers(1),
		kfake.TLS(&tls.Config{Certificates: own, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert})))
	sasl := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(&tls.Config{Certificates: own}), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.Superuser("PLAIN", "admin", password),
		kfake.Superuser("SCRAM-SHA-256", "admin", password),
		kfake.Superuser("SCRAM-SHA-512", "admin", password),
		kfake.User("PLAIN", "nobody", password),
		kfake.User("PLAIN", "guest", password, kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: "t", Pattern: kmsg.ACLResourcePatternTypePrefixed,
			Operation: kmsg.ACLOperationDescribe, Allow: true,
		})))
	brokers.plain, brokers.mutualTLS, brokers.saslTLS = open.Addr(), mutual.ListenAddrs()[0], sasl.ListenAddrs()[0]
	return func() {
		open.Close()
		mutual.Close()
		sasl.Close()
	}
}
