package conn

import (
	"math"
	"strconv"
	"strings"
)

// Compacts reports whether a topic with these settings is compacted.
func Compacts(settings map[string]string) bool {
	return strings.Contains(settings["cleanup.policy"], "compact")
}

// CompactionLoses reports whether a topic with these settings can drop a record for a later one with its key, before retention would drop it anyway.
func CompactionLoses(settings map[string]string) bool {
	if !Compacts(settings) {
		return false
	}
	lag, _ := strconv.ParseInt(settings["min.compaction.lag.ms"], 10, 64) // Kafka's default is 0.
	retention, err := strconv.ParseInt(settings["retention.ms"], 10, 64)
	if err != nil || retention < 0 || !strings.Contains(settings["cleanup.policy"], "delete") {
		retention = math.MaxInt64
	}
	return lag < retention
}
