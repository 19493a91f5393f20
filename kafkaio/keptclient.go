package kafkaio

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// keptClient holds a DoFn's client between bundles. Beam's portable harness never
// calls Teardown, so a client that is not taken again closes by itself.
type keptClient struct {
	client *kgo.Client
	expiry *time.Timer
}

const keepFor = 30 * time.Second

func (k *keptClient) keep(client *kgo.Client) {
	k.client, k.expiry = client, time.AfterFunc(keepFor, client.Close)
}

// take returns nil if there is no open client.
func (k *keptClient) take() *kgo.Client {
	client := k.client
	k.client = nil
	if client == nil || !k.expiry.Stop() {
		return nil
	}
	return client
}

func (k *keptClient) close() {
	if client := k.take(); client != nil {
		client.Close()
	}
}
