package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func TestACertainOutagePausesAtOnceAndIsProbedWithOneElement(t *testing.T) {
	o := newOutage(&plan.Outage{After: 3, First: time.Second, Longest: 4 * time.Minute})
	o.start(0)
	down := bundle.Tried{SetAside: []bundle.SetAside{{Attempts: 1, Certain: true}}}
	o.addTogether([]wire.Aside{{Run: 7}}, down, 0)
	var probes []window.Time
	for second := range window.Time(600) {
		index, try, due := o.next(second*1000, true)
		if due {
			probes = append(probes, second)
			o.retried([]int{index}, down, second*1000)
		}
		if try.Last || o.admits() {
			t.Fatalf("at second %d the element has its last attempt, or may be overtaken", second)
		}
	}
	if want := []window.Time{1, 3, 7, 15, 31, 63, 127, 255, 495}; !slices.Equal(probes, want) {
		t.Errorf("probed at %v, want %v", probes, want)
	}
	if ended := o.retried([]int{0}, bundle.Tried{Succeeded: 1}, 735_000); !slices.Equal(ended, []uint64{7}) || !o.admits() {
		t.Errorf("after a success %v have ended, and paused is %t", ended, o.paused)
	}
}
