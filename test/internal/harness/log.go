package harness

import (
	"strings"
	"sync"
)

// LogBuffer collects text, and may be read while others write.
type LogBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

// Write never fails.
func (l *LogBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// String returns all that has been written.
func (l *LogBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
