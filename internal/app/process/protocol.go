package process

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/wire"
)

// protocolName names the group's protocol after the manifest. Kafka admits
// no member without a protocol in common with the others, so binaries that would
// misread each other's records cannot run together.
func protocolName(manifest wire.Manifest) string {
	digest := manifest.Digest()
	return fmt.Sprintf("weir-%x", digest[:8])
}

func explainGroupError(group string, err error) error {
	if errors.Is(err, kerr.InconsistentGroupProtocol) {
		return fmt.Errorf("consumer group %q has members whose stateful steps differ from this pipeline's, or that are not Weir; "+
			"stop them before starting this one: %w", group, err)
	}
	return fmt.Errorf("consumer group %q: %w", group, err)
}
