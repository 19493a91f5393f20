// Package model tests Beam's model on Weir: grouping, windows, triggers, side inputs,
// state, timers, splittable DoFns, large elements, and failures of user code.
package model

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
