package process

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/plan"
)

// smallMemory is the least budget, with four slots that each read one source.
func smallMemory(log *slog.Logger) *memory {
	return newMemory(policy.LeastMemory, &plan.Plan{Ops: []*plan.Op{{Spec: &plan.Source{}}}}, func() int { return 4 }, log)
}

func TestAGateAdmitsInTurnAndWhatIsTooLargeAlone(t *testing.T) {
	g := &gate{capacity: func() int { return 10 }}
	first, huge, impatient, small := g.ask(6), g.ask(50), g.ask(1), g.ask(1)
	if !closed(first.entered) || closed(huge.entered) || closed(small.entered) {
		t.Fatal("only the first should have entered")
	}
	g.giveUp(impatient)
	g.leave(6)
	if !closed(huge.entered) || closed(small.entered) {
		t.Fatal("the huge one should have entered alone")
	}
	g.giveUp(huge)
	if !closed(small.entered) || closed(impatient.entered) || g.inside != 1 {
		t.Errorf("%d bytes are inside, want just the small one", g.inside)
	}
}

func TestSlotsTakeTurnsWithLargeElementsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		m := smallMemory(slog.New(slog.NewTextHandler(&log, nil)))
		stuck, abandon := context.WithCancel(t.Context())
		first, second := m.roomFor(stuck), m.roomFor(t.Context())
		first.Reserve(4 << 20)
		second.Reserve(500 << 10)
		var admitted atomic.Bool
		go func() {
			second.Reserve(4 << 20)
			admitted.Store(true)
		}()
		synctest.Wait()
		if admitted.Load() || log.Len() > 0 {
			t.Fatalf("both slots work on a large element, or there is a warning: %s", &log)
		}
		first.Reserve(10 << 20) // It must not queue behind the slot that waits for it.
		first.Reserve(11 << 20)
		if got := log.String(); strings.Count(got, "--weir_memory_budget") != 1 || !strings.Contains(got, "needed=400MiB") {
			t.Errorf("want one warning of the element that is too large for the budget: %s", got)
		}

		abandon()
		synctest.Wait()
		first.Reserve(10 << 20)
		if !admitted.Load() {
			t.Fatal("an abandoned slot holds up another")
		}
		second.Release()
		if m.work.inside != 0 {
			t.Errorf("%d bytes stay reserved", m.work.inside)
		}
	})
}

func TestTheCacheIsSharedAgainAtEveryRebalance(t *testing.T) {
	client, err := kgo.NewClient() // It never connects.
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	members := newMembership("shop", 12, unwatched{})
	room := newMemory(0, &plan.Plan{}, members.count, slog.New(slog.DiscardHandler)).roomFor(t.Context())
	slots := func(slots ...int32) map[string][]int32 { return map[string][]int32{"shop-shuffle": slots} }
	requireCache := func(mib int) {
		t.Helper()
		if got := room.CacheBytes(); got != mib<<20 {
			t.Errorf("each of %d slots caches %d bytes, want %d MiB", members.count(), got, mib)
		}
	}
	members.assigned(t.Context(), client, slots(0))
	requireCache(40)
	first := members.current()[0]
	<-first.reshared
	members.assigned(t.Context(), client, slots(1, 2, 3))
	requireCache(10)
	if len(first.reshared) == 0 {
		t.Error("an idle slot would not hear that its cache must shrink")
	}
	members.lost(t.Context(), client, slots(2, 3))
	requireCache(20)
}
