// Package replay brings dead letters to an end, each once: it replays their origins, resumes their elements or discards them.
//
// Three things make it once. What is sent and its entry in the ledger are written in
// one transaction. All runs with one ledger share one transactional id, so only
// the newest can commit. And each reads the ledger to its end after it has taken
// that id, when no earlier run can add to it any more.
package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
)

// A transaction is begun only when its records are at hand, and holds no more than this.
const (
	transactionLetters = 2000
	transactionBytes   = 4 << 20
	// A run with a rate commits about so often each second, so that its records do not come in bursts.
	transactionsPerSecond = 10
)

// ledgerBatch is a guess that spares asking for the ledger's limit.
const ledgerBatch = 64 << 10

// Connect makes a client with further options.
type Connect func(context.Context, ...kgo.Opt) (*kgo.Client, error)

// Config is the settings of a run.
type Config struct {
	// Ledger is the ledger's topic, and the transactional id.
	Ledger string
	// DryRun counts, but writes, creates and fences nothing.
	DryRun bool
	// Rate is the most letters a second, or 0 for no limit.
	Rate float64
	// MaxAttempts is how often an element that keeps failing is sent.
	MaxAttempts int
	// All yields every letter of the topic, chosen or not.
	All iter.Seq2[Letter, error]
	// Force is that of an order.Request, and replays an origin whatever has become of its other letters.
	Force bool
	// LedgerProgress is called while the ledger is read.
	LedgerProgress func(done, total int64)
	// Refused is told of each letter that cannot be sent. The run goes on with the next.
	Refused func(Letter, Refusal)

	// To, if not empty, is the topic that replaces each origin's own in a replay.
	To string
	// KeepTimestamps replays the origins' timestamps instead of the wall clock's.
	KeepTimestamps bool

	// Application, if not empty, is the one to resume in, whichever the letters name.
	Application string
	// FindTarget looks up an application.
	FindTarget func(ctx context.Context, client *kgo.Client, application string) (Target, error)
}

// Tally says what became of the letters that were offered.
type Tally struct {
	// Done counts the letters whose end is committed, by the topic that was written. Changed is how many of those were corrected.
	Done    map[string]int64
	Changed int64
	// Earlier counts the letters that were in the ledger, by their action.
	Earlier map[State]int64
	// Shared counts the letters whose origin was taken for another letter of this run.
	Shared  int64
	Refused map[Reason]int64
}

// Run is one run of a command. After any error it can only be closed.
type Run struct {
	Config
	Tally Tally

	client  *kgo.Client
	connect Connect
	topics  map[string]*scan.Topic

	destinations map[string]destination
	batching     conn.Batching
	resumes      resumes

	sender *sender
	// ledger is nil until it is read. taken has the keys that this run has added, or is about to.
	ledger *Ledger
	taken  map[string]bool

	limiter *rate.Limiter
	// batch is the next transaction, which may have up to mostLetters.
	batch                                 []item
	batchLetters, batchBytes, mostLetters int
}

// item is a record, which is nil for a discard, and the letters that it ends.
type item struct {
	record  *kgo.Record
	letters []ended
}

type ended struct {
	Letter
	entry entry
	proof *kgo.Record
}

// New reads with client, and connects another to write.
func New(ctx context.Context, client *kgo.Client, connect Connect, cfg Config) (*Run, error) {
	r := &Run{
		Config: cfg, Tally: Tally{Done: map[string]int64{}, Earlier: map[State]int64{}, Refused: map[Reason]int64{}},
		client: client, connect: connect, topics: map[string]*scan.Topic{}, destinations: map[string]destination{}, taken: map[string]bool{},
		resumes: resumes{targets: map[string]Target{}, groups: map[groupKey][]prepared{}},
		limiter: rate.NewLimiter(rate.Inf, 0), mostLetters: transactionLetters,
	}
	if cfg.Rate > 0 && !cfg.DryRun {
		r.mostLetters = int(min(max(cfg.Rate/transactionsPerSecond, 1), transactionLetters))
		r.limiter = rate.NewLimiter(rate.Limit(cfg.Rate), r.mostLetters)
	}
	if cfg.To != "" {
		if _, err := r.destination(ctx, cfg.To); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Discard ends a letter with nothing sent. Like the other ends, that is committed by a later call or by Flush.
func (r *Run) Discard(ctx context.Context, l Letter, reason string) error {
	if open, err := r.isOpen(ctx, l, order.Fix{}); !open {
		return err
	}
	return r.add(ctx, nil, ended{Letter: l, entry: entry{Action: Discarded, Reason: reason}})
}

// isOpen reports whether a letter is pending, and this run has not taken it. If not, it counts the letter.
func (r *Run) isOpen(ctx context.Context, l Letter, fix order.Fix) (bool, error) {
	if r.ledger == nil {
		if err := r.begin(ctx); err != nil {
			return false, err
		}
	}
	if r.taken[l.Key()] {
		r.Tally.Shared++
		return false, nil
	}
	e, isEnded := r.ledger.ending(l)
	switch {
	case isEnded && fix.Changes() && fix.Digest() != e.correction:
		return false, r.refuse(Refusal{AlreadyEnded, fmt.Errorf("it was %s before, and not with this correction; if it has failed again, correct the new letter", e.Action)}, l)
	case isEnded:
		r.Tally.Earlier[e.Action]++
	}
	return !isEnded, nil
}

// refuse counts and reports a [Refusal] of some letters, and returns any other error.
func (r *Run) refuse(err error, letters ...Letter) error {
	refusal, refused := errors.AsType[Refusal](err)
	if !refused {
		return err
	}
	for _, l := range letters {
		r.Tally.Refused[refusal.Reason]++
		r.Refused(l, refusal)
	}
	return nil
}

func (r *Run) add(ctx context.Context, record *kgo.Record, letters ...ended) (err error) {
	for i := range letters {
		l := &letters[i]
		if l.proof, err = l.entry.record(r.Ledger, l.Letter); err != nil {
			return err
		}
		if err := r.limiter.Wait(ctx); err != nil {
			return err
		}
		r.taken[l.Key()], r.taken[string(l.proof.Key)] = true, true
		r.batchLetters++
		// The ledger knows a letter by its places alone, and the rest may be large.
		l.Letter.Letter = format.Letter{Source: placeOf(l.Source)}
	}
	if record != nil {
		r.batchBytes += len(record.Key) + len(record.Value)
		for _, h := range record.Headers {
			r.batchBytes += len(h.Key) + len(h.Value)
		}
	}
	r.batch = append(r.batch, item{record, letters})
	if r.batchLetters >= r.mostLetters || r.batchBytes >= transactionBytes {
		return r.Flush(ctx)
	}
	return nil
}

func placeOf(source *spec.Record) *spec.Record {
	if source == nil {
		return nil
	}
	return &spec.Record{Topic: source.Topic, Partition: source.Partition, Offset: source.Offset}
}

// begin waits for the first letter that needs it, so that a run with nothing to do creates and fences nothing.
func (r *Run) begin(ctx context.Context) error {
	topic, err := findLedger(ctx, r.client, r.Ledger, !r.DryRun)
	if err == nil && topic != nil {
		err = checkLedger(ctx, topic)
	}
	if err == nil && !r.DryRun {
		r.batching.Add(conn.Topic{Name: r.Ledger, MaxMessageBytes: ledgerBatch}, ledgerBatch)
		r.sender, err = takeID(ctx, r.connect, r.Ledger, &r.batching)
	}
	if err == nil {
		r.ledger, err = readLedger(ctx, topic, r.DryRun, r.LedgerProgress)
	}
	if err != nil {
		return fmt.Errorf("the ledger %s: %w", r.Ledger, err)
	}
	return nil
}

// beginAgain takes the id with a new client. Another run may have had it in between,
// so the ledger is read again, and what that run has ended leaves the batch.
func (r *Run) beginAgain(ctx context.Context) error {
	r.sender.close()
	if err := r.begin(ctx); err != nil {
		return err
	}
	var kept []item
	for _, it := range r.batch {
		open := 0
		for _, l := range it.letters {
			e, isEnded := r.ledger.ending(l.Letter)
			if _, sent := r.ledger.endings[string(l.proof.Key)]; sent && !isEnded {
				return ErrFenced // Its origin has been replayed with a correction for another letter.
			}
			if isEnded {
				delete(r.taken, string(l.proof.Key))
				r.Tally.Earlier[e.Action]++
			} else {
				open++
			}
		}
		if open == len(it.letters) {
			kept = append(kept, it)
		} else if open > 0 {
			return ErrFenced // The rest of a join's group must be judged anew.
		}
	}
	r.batch = kept
	return nil
}

// Flush commits what has been offered and not yet sent.
func (r *Run) Flush(ctx context.Context) error {
	for len(r.batch) > 0 && !r.DryRun {
		err := r.sender.commit(ctx, r.records())
		if err == nil {
			break
		} else if !errors.Is(err, conn.ErrResend) {
			return err
		}
		if err := r.beginAgain(ctx); err != nil {
			return err
		}
	}
	for _, it := range r.batch {
		for _, l := range it.letters {
			if l.entry.Action == Replayed && !l.entry.ofOrigin {
				r.Tally.Shared++
				continue
			}
			r.Tally.Done[l.entry.To]++
			if l.entry.Changed {
				r.Tally.Changed++
			}
		}
	}
	r.batch, r.batchLetters, r.batchBytes = nil, 0, 0
	return nil
}

func (r *Run) records() []*kgo.Record {
	var sent, proofs []*kgo.Record
	for _, it := range r.batch {
		if it.record != nil {
			sent = append(sent, it.record)
		}
		for _, l := range it.letters {
			proofs = append(proofs, l.proof)
		}
	}
	return slices.Concat(sent, proofs)
}

// Close drops what has not been flushed.
func (r *Run) Close() {
	if r.sender != nil {
		r.sender.close()
	}
}
