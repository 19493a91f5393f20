package main

import (
	"slices"
	"testing"
)

// An empty topic without its partner is known only by its settings.
func TestResetKnowsATopicByTheSettingsOfEitherRelease(t *testing.T) {
	for segment, status := range map[string]int{"33554432": 0, "52428800": 0, "52428801": exitFailed} {
		s := newStaged(t)
		s.createTopic("app-shuffle", 1, append(slices.Clip(shuffleByHand), "max.message.bytes=2097152", "segment.bytes="+segment)...)
		if got := s.app("reset", "--yes"); got.status != status {
			t.Errorf("with segment.bytes=%s: %+v", segment, got)
		}
	}
}
