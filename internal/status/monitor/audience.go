package monitor

import "time"

// audience is who looks at the monitor. It outlasts a run.
type audience struct {
	// askedAt is when anyone last asked for the status, and polledAt when an open page did.
	askedAt, polledAt time.Time
	// ending is closed and replaced whenever a run ends.
	ending chan struct{}
}

func (a *audience) tellOfEnd() {
	close(a.ending)
	a.ending = make(chan struct{})
}

// Asked notes a request for the status. The channel is closed when a run next ends.
func (m *Monitor) Asked(byPage bool, now time.Time) (ending <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.audience.askedAt = now
	if byPage {
		m.audience.polledAt = now
	}
	return m.audience.ending
}

// LastAsked returns when anyone last asked for the status, and when an open page did.
func (m *Monitor) LastAsked() (byAnyone, byPage time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.audience.askedAt, m.audience.polledAt
}

// Counted reports the pending letters of all the pipeline's dead-letter topics. The monitor keeps the slice.
func (m *Monitor) Counted(letters []Letters) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = letters
}
