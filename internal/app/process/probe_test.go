package process

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/conn"
)

func TestAStartWaitsAWhileForATopicThatItHasPositionsIn(t *testing.T) {
	for stale, want := range map[int]int{3: 2, 1000: 1} {
		synctest.Test(t, func(t *testing.T) {
			list := func(context.Context) ([]conn.Topic, error) {
				if stale--; stale >= 0 {
					return []conn.Topic{{Name: "a"}}, nil
				}
				return []conn.Topic{{Name: "a"}, {Name: "b"}}, nil
			}
			if got, err := expecting(list, []engine.Position{{Topic: "b"}})(t.Context()); len(got) != want || err != nil {
				t.Errorf("found %v (%v), want %d topics", got, err, want)
			}
		})
	}
}
