package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
)

// A replay's entry is under its origin, and has version 1. The others are under their letter, and have version 2,
// at which a command that knows only replays stops: it would send those letters a second time.
const (
	originVersion = 1
	letterVersion = 2
)

// LedgerTopic names the ledger of a dead-letter topic.
func LedgerTopic(deadLetters string) string { return deadLetters + "-replay-ledger" }

// Letter is a dead letter and its own place in the dead-letter topic.
type Letter struct {
	format.Letter
	At format.Coordinates
	// Written is its record's timestamp, which tells it from a letter at the same place in an earlier topic of that name.
	Written int64
}

// ParseLetter reads a record of a dead-letter topic. Its place is set even if it is no letter.
func ParseLetter(fetched *kgo.Record) (l Letter, err error) {
	var record spec.Record
	conn.FromKgo(fetched, &record)
	l.At, l.Written = format.Coordinates{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset}, record.Timestamp
	l.Letter, err = format.Parse(&record)
	return l, err
}

// Key is that of the letter's own entry in the ledger. No topic's name has a space, so it is no origin's.
func (l Letter) Key() string {
	return "letter " + ledgerKey(l.At) + " " + strconv.FormatInt(l.Written, 10)
}

// ledgerKey is a stored format, so it does not follow Coordinates.String.
func ledgerKey(origin format.Coordinates) string {
	return origin.Topic + "/" + strconv.Itoa(int(origin.Partition)) + "@" + strconv.FormatInt(origin.Offset, 10)
}

// entry is the value of a ledger record.
type entry struct {
	Version int `json:"version"`
	// Action is empty in version 1, where it is Replayed.
	Action State  `json:"action,omitempty"`
	Letter string `json:"letter"`
	// Origin is the key that a replay's entry would have, in version 2.
	Origin  string `json:"origin,omitempty"`
	To      string `json:"to,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	// Correction is a digest of the change.
	Correction string `json:"correction,omitempty"`
	Forced     bool   `json:"forced,omitempty"`
	Reason     string `json:"reason,omitempty"`

	// ofOrigin is set for the entry of the letter whose origin is sent.
	ofOrigin bool
}

func (e entry) with(fix order.Fix) entry {
	e.Changed, e.Correction = fix.Changes(), fix.Digest()
	return e
}

// record goes to partition 0, even of a ledger that someone made with more.
func (e entry) record(topic string, l Letter) (*kgo.Record, error) {
	key := l.Key()
	e.Version, e.Letter = letterVersion, ledgerKey(l.At)
	if e.ofOrigin {
		key, e.Version, e.Action = ledgerKey(l.Coordinates()), originVersion, ""
	} else if l.Source != nil {
		e.Origin = ledgerKey(l.Coordinates())
	}
	value, err := json.Marshal(e)
	return &kgo.Record{Topic: topic, Key: []byte(key), Value: value}, err
}

func parseEntry(record *kgo.Record) (Ending, error) {
	var e entry
	err := json.Unmarshal(record.Value, &e)
	switch {
	case e.Version > letterVersion:
		return Ending{}, fmt.Errorf("the entry at offset %d has format version %d, and this release of Weir reads version %d", record.Offset, e.Version, letterVersion)
	case err != nil || e.Version < originVersion:
		return Ending{}, fmt.Errorf("the record at offset %d is not a ledger entry", record.Offset)
	case e.Version == originVersion:
		e.Action = Replayed
	case e.Action != Resumed && e.Action != Discarded && e.Action != Replayed:
		return Ending{}, fmt.Errorf("the entry at offset %d has format version %d, and the action %.40q, which this release of Weir does not know", record.Offset, e.Version, e.Action)
	}
	return Ending{
		Action: e.Action, Time: record.Timestamp.UTC(), To: e.To, Changed: e.Changed, Forced: e.Forced, Reason: e.Reason,
		letter: e.Letter, origin: e.Origin, correction: e.Correction,
	}, nil
}

// findLedger returns nil if there is no ledger and create is false.
func findLedger(ctx context.Context, client *kgo.Client, name string, create bool) (*scan.Topic, error) {
	ledger, err := scan.Open(ctx, client, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if !create {
			return nil, nil
		}
		return createLedger(ctx, client, name)
	}
	return ledger, err
}

func checkLedger(ctx context.Context, ledger *scan.Topic) error {
	policy, err := ledger.CleanupPolicy(ctx)
	if err == nil && !slices.Equal(policy, []string{"compact"}) {
		err = fmt.Errorf("topic %s has cleanup.policy=%s and would forget what was replayed; set it to compact", ledger.Identity().Name, strings.Join(policy, ","))
	}
	return err
}

// createLedger may race with another run.
func createLedger(ctx context.Context, client *kgo.Client, name string) (*scan.Topic, error) {
	settings := map[string]*string{"cleanup.policy": new("compact")}
	resp, err := kadm.NewClient(client).CreateTopic(ctx, 1, -1, settings, name)
	switch {
	case errors.Is(err, kerr.PolicyViolation), errors.Is(err, kerr.InvalidConfig), errors.Is(err, kerr.InvalidReplicationFactor):
		// It asks for nothing that it could do without.
		return nil, fmt.Errorf("creating topic %s: the cluster refuses it; have it created with one partition and cleanup.policy=compact: %w %s", name, err, resp.ErrMessage)
	case err != nil && !errors.Is(err, kerr.TopicAlreadyExists):
		return nil, fmt.Errorf("creating topic %s: %w %s", name, err, resp.ErrMessage)
	}
	return scan.Await(ctx, client, name)
}

// ReadLedger returns what has been committed to a ledger, for a look at it. It creates none, and stops no run.
func ReadLedger(ctx context.Context, client *kgo.Client, name string, progress func(done, total int64)) (*Ledger, error) {
	topic, err := findLedger(ctx, client, name, false)
	if err != nil {
		return nil, err
	}
	return readLedger(ctx, topic, true, progress)
}

// readLedger takes a nil topic for an empty one. It fails rather than return a part of the entries, unless it is only asked for an estimate.
func readLedger(ctx context.Context, topic *scan.Topic, estimate bool, progress func(done, total int64)) (*Ledger, error) {
	ledger := &Ledger{endings: map[string]Ending{}, byOrigin: map[string][]string{}, successors: map[string]format.Coordinates{}}
	if topic == nil {
		return ledger, nil
	}
	// The broker ends any run's transaction by then. It looks for expired ones every ten seconds.
	timeout := transactionTimeout + 15*time.Second
	if estimate {
		timeout = 3 * time.Second
	}
	snapshot, err := topic.Snapshot(ctx, timeout)
	if err != nil {
		return nil, err
	}
	if len(snapshot.Held) > 0 && !estimate {
		return nil, errors.New("another producer keeps a transaction open in it")
	}
	for record, err := range snapshot.Records(ctx) {
		if err != nil {
			return nil, err
		}
		progress(snapshot.Progress())
		if record.Value == nil {
			delete(ledger.endings, string(record.Key))
		} else if ledger.endings[string(record.Key)], err = parseEntry(record); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(ledger.endings)) {
		if e := ledger.endings[key]; e.origin != "" && e.Action != Replayed {
			ledger.byOrigin[e.origin] = append(ledger.byOrigin[e.origin], key)
		}
	}
	return ledger, nil
}
