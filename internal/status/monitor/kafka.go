package monitor

import (
	"time"

	"github.com/weirstream/weir/internal/wire"
)

// Survey is what Kafka says of the whole application.
type Survey struct {
	Slots   []SurveyedSlot
	Sources []SurveyedSource
	// Unlisted has the source topics whose partitions are not known.
	Unlisted []string
	// At is when it was taken, and Next when the next one should begin.
	At, Next time.Time
}

// SurveyedSlot is a slot as of its last commit, in whichever process.
type SurveyedSlot struct {
	// Owner is empty if no process has the slot.
	Owner string
	// InboxLag is nil if the slot has yet to commit.
	InboxLag *int64
	Report   wire.Report
}

// SurveyedSource is a source partition. Its Lag is nil if Kafka does not have its position.
type SurveyedSource struct {
	Source
	End int64
}

// surveyPatience is how late a survey may be before the last one is too old to show.
const surveyPatience = 5 * time.Second

// kafkaState is what is known of the brokers, and through them.
type kafkaState struct {
	// outage is nil while some broker answers.
	outage *Outage
	// survey is the last that has succeeded, and refusal the error of a later one.
	survey  *Survey
	refusal string
}

// Surveyed reports a survey, or why there is none.
func (m *Monitor) Surveyed(survey *Survey, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.kafka.refusal = cutText(err.Error())
		return
	}
	m.kafka.survey, m.kafka.refusal = survey, ""
}

// CutOff reports that no broker answers.
func (m *Monitor) CutOff(since time.Time, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kafka.outage = &Outage{Since: since.UnixMilli(), Cause: cutText(cause.Error())}
}

// Reconnected reports that one does again. The other processes get time to be heard.
func (m *Monitor) Reconnected(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kafka.outage, m.others.listenedFrom = nil, now
}

// current returns the survey if it still holds, and otherwise why the lag is not known.
func (k *kafkaState) current(now time.Time) (_ *Survey, whyNot string) {
	switch {
	case k.outage != nil:
		return nil, "Kafka cannot be reached"
	case k.refusal != "":
		return nil, k.refusal
	case k.survey == nil:
		return nil, "Kafka has not been asked yet"
	case now.After(k.survey.Next.Add(surveyPatience)):
		return nil, "Kafka is slow to answer"
	}
	return k.survey, ""
}
