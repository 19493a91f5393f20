// Package replay sends the origins of dead letters back into Kafka, each once.
//
// Three things make it once. An origin and its entry in the ledger are written in
// one transaction. All replays with one ledger share one transactional id, so only
// the newest can commit. And each reads the ledger to its end after it has taken
// that id, when no earlier replay can add to it any more.
package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/letters/format"
)

// A transaction is begun only when its records are at hand, and holds no more than this.
const (
	transactionOrigins = 2000
	transactionBytes   = 4 << 20
)

// ledgerBatch is a guess that spares asking for the ledger's limit.
const ledgerBatch = 64 << 10

// Connect makes a client with further options.
type Connect func(context.Context, ...kgo.Opt) (*kgo.Client, error)

// Config is the settings of a replay.
type Config struct {
	// Ledger is the ledger's topic, and the transactional id.
	Ledger string
	// To, if not empty, is the topic that replaces each origin's own.
	To string
	// MaxAttempts is how often a record that keeps failing is replayed.
	MaxAttempts int
	// KeepTimestamps sends the origins' timestamps instead of the wall clock's.
	KeepTimestamps bool
	// DryRun counts, but writes, creates and fences nothing.
	DryRun bool
	// LedgerProgress is called while the ledger is read.
	LedgerProgress func(done, total int64)
}

// Tally says what became of the letters that were offered.
type Tally struct {
	// Replayed counts the committed records, by topic.
	Replayed map[string]int64
	// Earlier counts the letters whose origin was in the ledger.
	Earlier int64
	// Shared counts the letters whose origin was taken for another letter of this replay.
	Shared  int64
	Refused map[Reason]int64
}

// Replay is one run. After any error but a [Refusal] it can only be closed.
type Replay struct {
	Config
	Tally Tally

	client  *kgo.Client
	connect Connect
	topics  map[string]*scan.Topic

	destinations map[string]destination
	batching     conn.Batching

	sender *sender
	// origins has the ledger's keys: true if an earlier replay wrote one. It is nil until the ledger is read.
	origins map[string]bool

	pending, entries []*kgo.Record
	pendingBytes     int
}

// New reads with client, and connects another to write.
func New(ctx context.Context, client *kgo.Client, connect Connect, cfg Config) (*Replay, error) {
	r := &Replay{
		Config: cfg, Tally: Tally{Replayed: map[string]int64{}, Refused: map[Reason]int64{}},
		client: client, connect: connect, topics: map[string]*scan.Topic{}, destinations: map[string]destination{},
	}
	if cfg.To != "" {
		if _, err := r.destination(ctx, cfg.To); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Offer replays the origin of the letter at the given place, unless that has been done.
// It is sent by a later Offer, or by Flush.
func (r *Replay) Offer(ctx context.Context, l format.Letter, at format.Coordinates) error {
	err := r.offer(ctx, l, at)
	if refusal, ok := errors.AsType[Refusal](err); ok {
		r.Tally.Refused[refusal.Reason]++
	}
	return err
}

func (r *Replay) offer(ctx context.Context, l format.Letter, at format.Coordinates) error {
	if l.Coordinates().Topic == "" {
		return Refusal{NoSource, format.ErrNoSource}
	}
	if r.origins == nil {
		if err := r.begin(ctx); err != nil {
			return fmt.Errorf("the ledger %s: %w", r.Ledger, err)
		}
	}
	key := ledgerKey(l.Coordinates())
	if earlier, taken := r.origins[key]; earlier {
		r.Tally.Earlier++
		return nil
	} else if taken {
		r.Tally.Shared++
		return nil
	}

	record, attempt, err := r.prepare(ctx, l)
	if err != nil {
		return err
	}
	proof, err := ledgerRecord(r.Ledger, key, entry{Letter: ledgerKey(at), To: record.Topic, Attempt: attempt})
	if err != nil {
		return err
	}
	r.origins[key] = false
	r.pending, r.entries = append(r.pending, record), append(r.entries, proof)
	r.pendingBytes += len(record.Key) + len(record.Value)
	for _, h := range record.Headers {
		r.pendingBytes += len(h.Key) + len(h.Value)
	}
	if len(r.pending) >= transactionOrigins || r.pendingBytes >= transactionBytes {
		return r.Flush(ctx)
	}
	return nil
}

// begin waits for the first letter that needs it, so that a run with nothing to do creates and fences nothing.
func (r *Replay) begin(ctx context.Context) error {
	ledger, err := findLedger(ctx, r.client, r.Ledger, !r.DryRun)
	if err != nil {
		return err
	}
	if ledger == nil {
		r.origins = map[string]bool{}
		return nil
	}
	if !r.DryRun {
		r.batching.Add(conn.Topic{Name: r.Ledger, MaxMessageBytes: ledgerBatch}, ledgerBatch)
		if r.sender, err = takeID(ctx, r.connect, r.Ledger, &r.batching); err != nil {
			return err
		}
	}
	r.origins, err = readLedger(ctx, ledger, r.DryRun, r.LedgerProgress)
	return err
}

// beginAgain takes the id with a new client. Another replay may have had it in between,
// so the ledger is read again, and what that replay has sent is no longer pending.
func (r *Replay) beginAgain(ctx context.Context) error {
	r.sender.close()
	known := r.origins
	if err := r.begin(ctx); err != nil {
		return err
	}
	var pending, entries []*kgo.Record
	for i, proof := range r.entries {
		if key := string(proof.Key); r.origins[key] {
			delete(known, key)
			r.Tally.Earlier++
		} else {
			pending, entries = append(pending, r.pending[i]), append(entries, proof)
		}
	}
	r.pending, r.entries = pending, entries
	maps.Copy(r.origins, known)
	return nil
}

// Flush commits the origins that have been offered and not yet sent.
func (r *Replay) Flush(ctx context.Context) error {
	for len(r.pending) > 0 && !r.DryRun {
		err := r.sender.commit(ctx, slices.Concat(r.pending, r.entries))
		if err == nil {
			break
		} else if !errors.Is(err, conn.ErrResend) {
			return err
		}
		if err := r.beginAgain(ctx); err != nil {
			return fmt.Errorf("the ledger %s: %w", r.Ledger, err)
		}
	}
	for _, record := range r.pending {
		r.Tally.Replayed[record.Topic]++
	}
	r.pending, r.entries, r.pendingBytes = nil, nil, 0
	return nil
}

// Close drops what has not been flushed.
func (r *Replay) Close() {
	if r.sender != nil {
		r.sender.close()
	}
}
