// Package admin knows what an application id stands for: two topics, a consumer
// group and local state directories. It creates, describes and removes them, and
// needs no pipeline for that, so the runner and the command line share it.
package admin

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An id must leave room for the topics' suffixes within Kafka's 249 characters, and be one element of a path.
var validID = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,199}$`)

// CheckID refuses an id that cannot name an application.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("the application id %q must be at most 200 letters, digits, '.', '_' and '-', starting with a letter or digit", id)
	}
	return nil
}

// ShuffleTopic is the topic whose partitions are the slots' inboxes.
func ShuffleTopic(id string) string { return id + "-shuffle" }

// StateTopic is the topic whose partitions are the slots' changelogs.
func StateTopic(id string) string { return id + "-state" }

// ExclusivePrefix starts the name of the group protocol of a process that has the application to itself, to change what it has stored.
const ExclusivePrefix = "weir-exclusive-"

// IsExclusive reports whether a group's protocol is such a one.
func IsExclusive(protocol string) bool { return strings.HasPrefix(protocol, ExclusivePrefix) }

// TombstoneLife is how long the state topic keeps a deletion.
const TombstoneLife = 24 * time.Hour

// smallestSegment is the least segment.bytes that Confluent Cloud allows. The first release asked for formerSegment.
const smallestSegment, formerSegment = 50 << 20, 32 << 20

// The settings with which the runner creates the topics.
var (
	shuffleSettings = map[string]string{
		// Weir deletes records itself, once they are consumed. Space comes back by whole segments.
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1",
		"segment.bytes": strconv.Itoa(smallestSegment), "max.message.bytes": strconv.Itoa(2 << 20),
	}
	stateSettings = map[string]string{
		"cleanup.policy": "compact", "delete.retention.ms": strconv.FormatInt(TombstoneLife.Milliseconds(), 10),
		"segment.bytes": strconv.Itoa(64 << 20), "max.message.bytes": strconv.Itoa(2 << 20),
	}
)

// isAsCreated reports whether a setting has the value with which this release or an earlier one creates a topic.
func isAsCreated(have, want string) bool {
	return have == want || want == strconv.Itoa(smallestSegment) && have == strconv.Itoa(formerSegment)
}

// essentialSettings are those whose change would lose records. Topics made by hand need only these.
var essentialSettings = []string{"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms"}

// StateDir is the state directory under a parent that the user has chosen.
func StateDir(parent, id string) string { return filepath.Join(parent, id) }

// DefaultStateDir is the n-th of the state directories for processes that were given no parent.
func DefaultStateDir(id string, n int) string {
	return filepath.Join(defaultStateParent(id), strconv.Itoa(n))
}

func defaultStateParent(id string) string {
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "weir", "state", id)
}

// longestClientID is franz-go's limit.
const longestClientID = 256

// Self is this process, as the status of an application would name it.
func Self() Process {
	host, _ := os.Hostname() // Without one, the member's address must do.
	return Process{Host: host, PID: os.Getpid()}
}

// ClientID names this process to Kafka, so that an operator can find a group's member.
func ClientID(id string) string {
	self := Self()
	clientID := fmt.Sprintf("weir-%s-%d@%s", id, self.PID, self.Host)
	return strings.ToValidUTF8(clientID[:min(len(clientID), longestClientID)], "")
}

// parseClientID reads what ClientID wrote.
func parseClientID(id, clientID string) (host string, pid int, ok bool) {
	process, isOurs := strings.CutPrefix(clientID, "weir-"+id+"-")
	number, host, hasHost := strings.Cut(process, "@")
	pid, err := strconv.Atoi(number)
	if !isOurs || !hasHost || err != nil {
		return "", 0, false
	}
	return host, pid, true
}
