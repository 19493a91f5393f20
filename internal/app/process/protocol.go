package process

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/wire"
)

// manifestBalancer names the group's protocol after the manifest. Kafka admits
// no member without a protocol in common with the others, so binaries that would
// misread each other's records cannot run together.
type manifestBalancer struct {
	kgo.GroupBalancer
	name string
}

func newBalancer(manifest wire.Manifest) kgo.GroupBalancer {
	digest := manifest.Digest()
	return manifestBalancer{kgo.CooperativeStickyBalancer(), fmt.Sprintf("weir-%x", digest[:8])}
}

func (b manifestBalancer) ProtocolName() string { return b.name }

func explainGroupError(group string, err error) error {
	if errors.Is(err, kerr.InconsistentGroupProtocol) {
		return fmt.Errorf("consumer group %q has members whose stateful steps differ from this pipeline's, or that are not Weir; "+
			"stop them before starting this one, or use a new application id: %w", group, err)
	}
	return fmt.Errorf("consumer group %q: %w", group, err)
}
