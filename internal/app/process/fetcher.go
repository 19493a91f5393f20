package process

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// fetcher fetches for the readers of all slots, over two connections to each broker.
//
// It asks only for the partitions whose readers have room, and leaves each answer with its reader, still
// packed. So it never waits for a slot, and no slot's backlog stands in another's way.
type fetcher struct {
	ctx    context.Context
	stop   func()
	memory *memory
	// gate is for large batches. It is nil if they never wait.
	gate         *gate
	clients      [lanes]*kgo.Client
	waits        [lanes]time.Duration
	lookups      *lookups
	decompressor decompressor
	readerLeft   func()
	// gap is the least time between two patient fetches from a broker.
	gap time.Duration

	// mu also guards the readers' queues and cursors.
	mu      sync.Mutex
	readers map[*reader]bool
	links   map[int32]*link
	// deliveries counts the pieces that readers have got.
	deliveries int64
}

// lane is one of the two fetches that can be under way to a broker. One would not do,
// since nothing can be added to a fetch that waits, and only closing its connection ends it.
type lane int

const (
	// The patient lane waits for the partitions that have been read to their end.
	patient lane = iota
	// The prompt lane takes those with a backlog, and those that have missed the patient one's departure.
	prompt
	lanes
)

// These are how long a broker holds a fetch for which it has nothing.
const patientWait, promptWait = 500 * time.Millisecond, 10 * time.Millisecond

// link is a broker, and the cursors of the partitions that it leads.
type link struct {
	broker  int32
	cursors []*cursor
	busy    [lanes]bool
	// spare has each lane's last questions once they are answered. With many slots, a new map for each fetch is most of the garbage.
	spare [lanes]map[topicPartition]question
	// departed is when the latest patient fetch was sent, or will be.
	departed time.Time
}

// question is a cursor as it was when a fetch was sent. The answer counts only if it has not moved since.
type question struct {
	cursor *cursor
	place  *place
	offset int64
}

func (q question) stands() bool { return q.cursor.place == q.place && q.cursor.offset == q.offset }

func (f *fetcher) hasReaders() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.readers) > 0
}

// spawn runs work beside the fetcher. Its panic is the error of every reader.
func (f *fetcher) spawn(work func()) {
	go reportPanic("the fetching of records", func(err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for r := range f.readers {
			r.push(&piece{err: err})
		}
	}, work)
}

// scheduleAll must follow whatever lets a cursor be fetched.
func (f *fetcher) scheduleAll() {
	for _, l := range f.links {
		f.schedule(l)
	}
}

// schedule sends a fetch on each free lane that has anything to ask for.
func (f *fetcher) schedule(l *link) {
	share := f.memory.shares().Poll
	for lane := range lanes {
		if l.busy[lane] {
			continue
		}
		var wanted []*cursor
		for _, c := range l.cursors {
			if c.takes(lane) && c.hasRoom(share) {
				wanted = append(wanted, c)
			}
		}
		if len(wanted) == 0 {
			continue
		}
		if lane == prompt {
			takeTurns(wanted)
			if i := slices.IndexFunc(wanted, func(c *cursor) bool { return c.suspect }); i >= 0 {
				wanted[i].suspect, wanted = false, wanted[i:i+1]
			}
		}
		asked := l.spare[lane]
		if asked == nil {
			asked = map[topicPartition]question{}
		}
		req := f.newFetch(lane, wanted, share, asked)
		l.busy[lane], l.spare[lane] = true, nil
		var rest time.Duration
		if lane == patient {
			rest = max(f.gap, policy.WideFetchGap(len(wanted))) - time.Since(l.departed)
			l.departed = time.Now().Add(max(rest, 0))
		}
		f.spawn(func() {
			if rest > 0 {
				pause(f.ctx, rest)
			}
			f.send(l, lane, req, asked)
		})
	}
}

func (f *fetcher) send(l *link, lane lane, req *kmsg.FetchRequest, asked map[topicPartition]question) {
	resp, err := req.RequestWith(f.ctx, f.clients[lane].Broker(int(l.broker)))
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	} else {
		f.clients[lane].ForceMetadataRefresh() // The broker may have another address now.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	l.busy[lane] = false
	for _, q := range asked {
		q.place.asked[lane] = false
	}
	if err != nil {
		f.unanswered(err, asked)
	} else if referred := f.answered(req, resp, asked); referred {
		f.scheduleAll()
	}
	clear(asked)
	l.spare[lane] = asked
	f.schedule(l)
}

// takeTurns orders a fetch, whose first partitions have the first call on its bytes, and
// of which only the first with records gets a batch that is over its limit. Those with a
// backlog come first: one of each reader before the second of any, and else the longest unserved.
func takeTurns(cursors []*cursor) {
	slices.SortStableFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.served, b.served) })
	before := map[*reader]int{}
	for _, c := range cursors {
		c.rank = len(cursors)
		if c.behind {
			c.rank = before[c.reader]
			before[c.reader]++
		}
	}
	slices.SortStableFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.rank, b.rank) })
}

// newFetch fills asked, which must be empty.
func (f *fetcher) newFetch(lane lane, cursors []*cursor, share int, asked map[topicPartition]question) *kmsg.FetchRequest {
	req, total := kmsg.NewPtrFetchRequest(), 0
	room := make([]kmsg.FetchRequestTopicPartition, len(cursors)) // The topics share it.
	for i, c := range cursors {
		if _, twice := asked[c.topicPartition]; twice {
			continue // A slot's last reader is not yet closed.
		}
		asked[c.topicPartition], c.place.asked[lane] = question{c, c.place, c.offset}, true
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != c.topic || req.Topics[n-1].TopicID != c.topicID {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: c.topic, TopicID: c.topicID, Partitions: room[i:i]})
		}
		limit := policy.FetchLimitAmong(min(len(f.links), len(c.reader.cursors)), share, c.batchSize)
		if i == 0 || lane == patient || c.rank == 0 {
			total = min(total+limit, policy.LargestFetch)
		}
		topic, p := &req.Topics[len(req.Topics)-1], kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = c.partition, c.leaderEpoch, c.offset, int32(limit)
		topic.Partitions = append(topic.Partitions, p)
	}
	req.IsolationLevel, req.MinBytes, req.MaxBytes, req.MaxWaitMillis = readCommitted, 1, int32(total), int32(f.waits[lane].Milliseconds())
	return req
}

func (f *fetcher) unanswered(err error, asked map[topicPartition]question) {
	var lost []*cursor
	for _, q := range asked {
		switch {
		case !q.stands():
		case errors.Is(err, errAnswerTooLarge) && len(asked) > 1:
			q.cursor.suspect, lost = true, append(lost, q.cursor)
		case conn.IsPermanent(err) || errors.Is(err, errAnswerTooLarge):
			q.cursor.fail(err)
		default:
			lost = append(lost, q.cursor)
		}
	}
	f.relocate(lost)
}

// answered reports whether a cursor has gone to another broker.
func (f *fetcher) answered(req *kmsg.FetchRequest, resp *kmsg.FetchResponse, asked map[topicPartition]question) (referred bool) {
	// An answer has a topic's name or, from version 13 on, its id.
	names, size := map[[16]byte]string{}, 0
	for _, t := range req.Topics {
		names[t.TopicID] = t.Topic
	}
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			size += len(t.Partitions[i].RecordBatches)
		}
	}
	var lost, stuck []*cursor
	share, useful := f.memory.shares().Poll, false
	for _, t := range resp.Topics {
		name := cmp.Or(t.Topic, names[t.TopicID])
		for i := range t.Partitions {
			answer := &t.Partitions[i]
			q, ok := asked[topicPartition{name, answer.Partition}]
			delete(asked, topicPartition{name, answer.Partition})
			if !ok || !q.stands() {
				useful = useful || len(answer.RecordBatches) > 0
				continue
			}
			atLeader := q.place.referred.IsZero()
			switch c, err := q.cursor, kerr.ErrorForCode(answer.ErrorCode); {
			case kerr.IsRetriable(err), !atLeader && (err != nil || time.Since(q.place.referred) > replicaStay):
				c.fenced = c.fenced || errors.Is(err, kerr.FencedLeaderEpoch)
				lost = append(lost, c)
			case err != nil:
				c.fail(err)
			case atLeader && answer.PreferredReadReplica >= 0 && answer.PreferredReadReplica != q.place.link.broker:
				f.refer(c, answer.PreferredReadReplica)
				referred = true
			case c.take(answer, size, share):
				useful = true
			case len(answer.RecordBatches) > 0:
				stuck = append(stuck, c)
			}
		}
	}
	for _, q := range asked {
		if q.stands() && size > 0 { // A broker may leave out those for which the answer had no room.
			q.cursor.behind = true
		}
	}
	if !useful {
		// A broker that sends no whole batch would be asked again without a pause.
		lost = append(lost, stuck...)
	}
	f.relocate(lost)
	return referred
}
