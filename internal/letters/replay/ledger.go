package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/letters/format"
)

const ledgerVersion = 1

// LedgerTopic names the ledger of a dead-letter topic.
func LedgerTopic(deadLetters string) string { return deadLetters + "-replay-ledger" }

// entry is the value of a ledger record. Only its version is read back: the rest is for whoever audits a replay.
type entry struct {
	Version int    `json:"version"`
	Letter  string `json:"letter"`
	To      string `json:"to"`
	Attempt int    `json:"attempt"`
}

// ledgerKey is a stored format, so it does not follow Coordinates.String.
func ledgerKey(origin format.Coordinates) string {
	return origin.Topic + "/" + strconv.Itoa(int(origin.Partition)) + "@" + strconv.FormatInt(origin.Offset, 10)
}

// ledgerRecord goes to partition 0, even of a ledger that someone made with more.
func ledgerRecord(topic, key string, e entry) (*kgo.Record, error) {
	e.Version = ledgerVersion
	value, err := json.Marshal(e)
	return &kgo.Record{Topic: topic, Key: []byte(key), Value: value}, err
}

// findLedger returns nil if there is no ledger and create is false.
func findLedger(ctx context.Context, client *kgo.Client, name string, create bool) (*scan.Topic, error) {
	ledger, err := scan.Open(ctx, client, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if !create {
			return nil, nil
		}
		ledger, err = createLedger(ctx, client, name)
	}
	if err != nil {
		return nil, err
	}
	policy, err := ledger.CleanupPolicy(ctx)
	if err == nil && !slices.Equal(policy, []string{"compact"}) {
		err = fmt.Errorf("topic %s has cleanup.policy=%s and would forget what was replayed; set it to compact", name, strings.Join(policy, ","))
	}
	return ledger, err
}

// createLedger may race with another replay.
func createLedger(ctx context.Context, client *kgo.Client, name string) (*scan.Topic, error) {
	settings := map[string]*string{"cleanup.policy": new("compact")}
	resp, err := kadm.NewClient(client).CreateTopic(ctx, 1, -1, settings, name)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("creating topic %s: %w %s", name, err, resp.ErrMessage)
	}
	return scan.Await(ctx, client, name)
}

// readLedger returns the keys that have an entry. It fails rather than return a
// part of them, unless it is only asked for an estimate.
func readLedger(ctx context.Context, ledger *scan.Topic, estimate bool, progress func(done, total int64)) (map[string]bool, error) {
	// The broker ends any replay's transaction by then. It looks for expired ones every ten seconds.
	timeout := transactionTimeout + 15*time.Second
	if estimate {
		timeout = 3 * time.Second
	}
	snapshot, err := ledger.Snapshot(ctx, timeout)
	if err != nil {
		return nil, err
	}
	if len(snapshot.Held) > 0 && !estimate {
		return nil, errors.New("another producer keeps a transaction open in it")
	}
	keys := map[string]bool{}
	for record, err := range snapshot.Records(ctx) {
		if err != nil {
			return nil, err
		}
		progress(snapshot.Progress())
		if record.Value == nil {
			delete(keys, string(record.Key))
			continue
		}
		var e entry
		err := json.Unmarshal(record.Value, &e)
		if e.Version > ledgerVersion {
			return nil, fmt.Errorf("the entry at offset %d has format version %d, and this release of Weir reads version %d", record.Offset, e.Version, ledgerVersion)
		} else if err != nil || e.Version != ledgerVersion {
			return nil, fmt.Errorf("the record at offset %d is not a ledger entry", record.Offset)
		}
		keys[string(record.Key)] = true
	}
	return keys, nil
}
