package fnapi

import (
	"errors"
	"fmt"
	"os"
	"sync"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
)

// mailboxMemory is the output that a mailbox keeps in memory. The rest waits in a file.
const mailboxMemory = 16 << 20

// mailbox holds what a worker has sent about one bundle, until the slot takes it.
//
// It never makes the sender wait. All bundles of a worker share its streams, and
// the slot may be busy with a later stage's bundle, whose messages come behind.
type mailbox struct {
	// ready has a value if something may have come.
	ready chan struct{}

	mu       sync.Mutex
	requests []*fnpb.StateRequest
	outputs  []output
	memory   int
	file     *os.File
	fileSize int64
	err      error
	closed   bool
}

// output is a piece of what a bundle writes to a sink or a timer family.
type output struct {
	name         string
	timers, last bool
	data         []byte
	// If size is not 0, the data is at this place in the file.
	offset int64
	size   int
}

func newMailbox() *mailbox { return &mailbox{ready: make(chan struct{}, 1)} }

func (m *mailbox) ring() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// putRequest reports false if the mailbox is closed.
func (m *mailbox) putRequest(request *fnpb.StateRequest) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return false
	}
	m.requests = append(m.requests, request)
	m.ring()
	return true
}

func (m *mailbox) takeRequests() (requests []*fnpb.StateRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, m.requests = m.requests, nil
	return requests
}

func (m *mailbox) putOutput(o output) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memory >= mailboxMemory && m.file == nil && m.err == nil {
		m.file, m.err = os.CreateTemp("", "weir-outputs-")
	}
	if m.memory >= mailboxMemory && m.err == nil {
		_, m.err = m.file.WriteAt(o.data, m.fileSize)
		o.offset, o.size, o.data = m.fileSize, len(o.data), nil
		m.fileSize += int64(o.size)
	}
	if m.err == nil {
		m.outputs, m.memory = append(m.outputs, o), m.memory+len(o.data)
	}
	m.ring()
}

func (m *mailbox) takeOutput() (o output, ok bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ok = m.err == nil && len(m.outputs) > 0
	if ok {
		o, m.outputs[0] = m.outputs[0], output{}
		m.outputs, m.memory = m.outputs[1:], m.memory-len(o.data)
		m.ring()
	}
	if o.size > 0 {
		o.data = make([]byte, o.size)
		_, m.err = m.file.ReadAt(o.data, o.offset)
	}
	if m.err != nil {
		return o, false, fmt.Errorf("keeping a bundle's output on disk: %w", m.err)
	}
	return o, ok, nil
}

// close returns the requests that were never taken.
func (m *mailbox) close() []*fnpb.StateRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.err, m.closed = os.ErrClosed, true
	if m.file != nil {
		_ = errors.Join(m.file.Close(), os.Remove(m.file.Name())) // Nothing depends on it any more.
	}
	return m.requests
}
