package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
)

// Kind is what an Item is. The words are a public contract.
type Kind string

// The kinds of item.
const (
	Group     Kind = "group"
	Topic     Kind = "topic"
	Directory Kind = "directory"
)

// Item is one thing that a reset removes.
type Item struct {
	Kind Kind
	Name string
	// topicID keeps a topic that was created after the plan from being deleted in its namesake's place.
	topicID [16]byte
}

// Reset is the plan to remove an application.
//
// Every prefix of its order leaves something safe. Kafka refuses to delete a group with
// members, so that goes first; without it the application still continues from its topics.
// The runner refuses to start once the shuffle topic is gone, until the state topic, whose
// records show whose it is, has gone too. It discards local state that is from another topic.
type Reset struct {
	Items []Item
	Left  []Left

	client          *kgo.Client
	id, stateParent string
}

// PlanReset finds what there is to remove, and changes nothing. It refuses if the application
// is in use, or if one of its names belongs to something else. An empty stateParent means the default place.
func PlanReset(ctx context.Context, client *kgo.Client, id, stateParent string) (*Reset, error) {
	inv, err := takeInventory(ctx, client, id)
	if err != nil {
		return nil, err
	}
	if members := inv.group.members; len(members) > 0 && inv.group.checkOurs() == nil {
		return nil, liveError(id, members)
	}
	if err := inv.checkOurs(ctx); err != nil {
		return nil, fmt.Errorf("%w, or remove it with Kafka's own tools", err)
	}
	r := &Reset{client: client, id: id, stateParent: stateParent}
	// Only the topics can vouch for a group that has nothing in it.
	if inv.group.usedByWeir() || inv.group.exists && (inv.shuffle != nil || inv.state != nil) {
		r.Items = append(r.Items, Item{Kind: Group, Name: id})
	}
	resumes, err := inv.findResumeTopic(ctx)
	if err != nil {
		return nil, err
	}
	bulletins, err := findVisibleTopic(ctx, client, StatusTopic(id))
	if err != nil {
		return nil, err
	}
	for _, t := range []*topic{inv.shuffle, resumes, bulletins, inv.state} {
		if t != nil {
			r.Items = append(r.Items, Item{Topic, t.Name, t.ID})
		}
	}
	var dirs []string
	if dirs, r.Left, err = findLocal(stateParent, id); err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		r.Items = append(r.Items, Item{Kind: Directory, Name: dir})
	}
	return r, nil
}

func liveError(id string, members []Process) error {
	who := members[0].String()
	if len(members) > 1 {
		who += fmt.Sprintf(" and %d more", len(members)-1)
	}
	return fmt.Errorf("application %s is running (%s); stop every process first, and if one was killed, wait for its session time-out", id, who)
}

// Run removes the items in order, and returns those that it has removed, also with an error.
// A person may have taken long over the plan, so it first checks that the plan still holds.
func (r *Reset) Run(ctx context.Context) (removed []Item, err error) {
	now, err := PlanReset(ctx, r.client, r.id, r.stateParent)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(now.Items, r.Items) {
		return nil, fmt.Errorf("application %s has changed since its parts were listed; run the command again", r.id)
	}
	for _, item := range r.Items {
		if item.Kind == Directory {
			held, err := lock(item.Name)
			if err != nil {
				return nil, err
			}
			defer held.Close()
		}
	}
	for i, item := range r.Items {
		if err := r.remove(ctx, item); err != nil {
			return r.Items[:i], err
		}
	}
	if r.stateParent == "" && slices.ContainsFunc(r.Items, func(item Item) bool { return item.Kind == Directory }) {
		if info, err := os.Lstat(defaultStateParent(r.id)); err == nil && info.IsDir() {
			_ = os.Remove(defaultStateParent(r.id)) // It stays unless it is empty.
		}
	}
	return r.Items, nil
}

func (r *Reset) remove(ctx context.Context, item Item) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch item.Kind {
	case Group:
		return r.deleteGroup(ctx)
	case Topic:
		if err := r.deleteTopic(ctx, item); err != nil {
			return conn.TopicError("deleting", item.Name, err)
		}
		return nil
	default:
		return removeDir(item.Name)
	}
}

func (r *Reset) deleteGroup(ctx context.Context) error {
	_, err := kadm.NewClient(r.client).DeleteGroup(ctx, r.id)
	switch {
	case err == nil || errors.Is(err, kerr.GroupIDNotFound):
		return nil
	case errors.Is(err, kerr.NonEmptyGroup):
		return fmt.Errorf("a process has joined consumer group %s; stop it first", r.id)
	}
	return groupError("deleting", r.id, err)
}

const deletionTimeout = 30 * time.Second

func (r *Reset) deleteTopic(ctx context.Context, item Item) error {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TimeoutMillis = int32(deletionTimeout.Milliseconds())
	req.Topics = []kmsg.DeleteTopicsRequestTopic{{TopicID: item.topicID}}
	resp, err := req.RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	if len(resp.Topics) != 1 {
		return fmt.Errorf("the broker answered for %d topics in place of one", len(resp.Topics))
	}
	if err := kerr.ErrorForCode(resp.Topics[0].ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicID) {
		return err
	}
	// Brokers hear of the deletion a moment later, and a pipeline that starts next must not find the topic.
	for deadline := time.Now().Add(deletionTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := scan.Open(ctx, r.client, item.Name); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errors.New("it is still there, or something has created it again")
}
