package framed

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/schemas/codec"
)

func TestARefusedTopicIsAskedForAgainAFewTimesAndThenAfterASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, asked := newRefusedTopics(), 0
		for range 100 {
			if r.get("typo") == nil {
				asked++
				r.put("typo", codec.BadElement.Errorf("it is missing"))
			}
		}
		if asked != 6 || r.get("other") != nil {
			t.Errorf("asked %d times, and another topic has %v", asked, r.get("other"))
		}
		time.Sleep(refusedFor)
		if err := r.get("typo"); err != nil {
			t.Error(err)
		}
	})
}
