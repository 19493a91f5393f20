package process

import "time"

// keptFor is how long a reader's turn is kept for a fetch that may never be repeated.
const keptFor = 2 * time.Second

// ask queues for so many bytes, in the place that the reader had if its last wait was cut short.
func (m *fetchMeter) ask(size int) *turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.kept
	if t == nil {
		return m.gate.askUnless(&m.supplied, size)
	}
	m.kept = nil
	m.lapse.Stop()
	m.gate.resize(t, size)
	return t
}

// keep holds a turn while the client fetches again. At the back of the queue each time, a large batch might never enter.
func (m *fetchMeter) keep(t *turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed || m.kept != nil {
		m.gate.giveUp(t)
		return
	}
	m.kept = t
	m.lapse = time.AfterFunc(keptFor, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.kept == t {
			m.dropKept()
		}
	})
}

// queued returns the kept turn if it has yet to enter, and keeps it for longer.
func (m *fetchMeter) queued() *turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept == nil || closed(m.kept.entered) {
		return nil
	}
	m.lapse.Reset(keptFor)
	return m.kept
}

func (m *fetchMeter) dropKept() {
	if m.kept != nil {
		m.lapse.Stop()
		m.gate.giveUp(m.kept)
		m.kept = nil
	}
}
