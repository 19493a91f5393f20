package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/model/window"
)

const (
	// reportVersion is apart from Version, since no pipeline depends on what a report says.
	reportVersion = 1
	reportPrefix  = `{"weir":`
	// longestStepName leaves room for one step in a report of the usual size, however its name is escaped.
	longestStepName = 240
)

// Report is what a slot tells operators at a commit. It is the metadata of a group offset.
type Report struct {
	Slot int `json:"slot"`
	// Time is the wall clock at the commit. It is 0 in a report that only names its slot.
	Time window.Time `json:"time"`
	// Finished is set once all the slot's operators have reached the final watermark.
	Finished bool `json:"finished"`
	// CanDrain is set by every release that knows of drains, and Draining once the slot has heard of one.
	CanDrain bool `json:"can_drain"`
	Draining bool `json:"draining"`
	// Paused is set while the slot's sources wait for some inbox to drain.
	Paused bool `json:"paused"`
	// Outage is set while some step of the slot is paused for one.
	Outage bool `json:"outage"`
	// Reads has the topics that the pipeline reads. It is nil if the report does not say, and empty if there are none.
	Reads []TopicRead `json:"reads"`
	// Troubles has the steps that have had any, the most pressing first, and OmittedTroubles counts those
	// after them that had no room. It is nil if the report does not say, and empty if there are none.
	Troubles        []StepTrouble `json:"troubles"`
	OmittedTroubles int           `json:"omitted_troubles"`
	// Steps has the stateful steps, the lowest output watermark first. Omitted counts those after them that had no room.
	Steps   []StepMarks `json:"steps"`
	Omitted int         `json:"omitted"`
}

// TopicRead is a topic that a pipeline reads, or a pattern of them.
type TopicRead struct {
	Topic string `json:"topic"`
	// Matching is set if Topic is only the text of a pattern.
	Matching *TopicSet `json:"matching,omitzero"`
	// Earliest is set if a partition with no position is read from its start.
	Earliest bool `json:"earliest,omitzero"`
	// Elsewhere is set if the group gets no offsets for it: it is on another cluster, or the runner's principal may not read it.
	Elsewhere bool `json:"elsewhere,omitzero"`
}

// StepMarks is the watermarks of one step in one slot.
type StepMarks struct {
	Name string      `json:"name"`
	In   window.Time `json:"in"`
	Out  window.Time `json:"out"`
	Idle bool        `json:"idle"`
}

// Encode returns the report as JSON in valid UTF-8, with as many troubles and steps as fit in limit bytes.
func (r Report) Encode(limit int) string {
	b := fmt.Appendf(nil, `%s%d,"slot":%d`, reportPrefix, reportVersion, r.Slot)
	if r.Time != 0 {
		b = strconv.AppendInt(append(b, `,"time":`...), int64(r.Time), 10)
	}
	b = appendFlag(appendFlag(b, "finished", r.Finished), "paused", r.Paused)
	b = appendFlag(appendFlag(b, "can_drain", r.CanDrain), "draining", r.Draining)

	const longestEnding = len(`],"omitted":9223372036854775807}`)
	b = r.appendReads(appendFlag(b, "outage", r.Outage), limit/2)
	b = r.appendTroubles(b, limit-longestEnding)
	listed := 0
	for separator := `,"steps":[`; listed < len(r.Steps); separator = "," {
		longer := r.Steps[listed].appendTo(append(b, separator...))
		if len(longer)+longestEnding > limit {
			break
		}
		b, listed = longer, listed+1
	}
	if listed > 0 {
		b = append(b, ']')
	}
	if omitted := r.Omitted + len(r.Steps) - listed; omitted > 0 {
		b = fmt.Appendf(b, `,"omitted":%d`, omitted)
	}
	return string(append(b, '}'))
}

// appendReads appends all of them or none, since a part would pass for the whole.
func (r Report) appendReads(b []byte, limit int) []byte {
	if r.Reads == nil {
		return b
	}
	reads, _ := json.Marshal(r.Reads) // Strings and flags always encode.
	if longer := append(append(b, `,"reads":`...), reads...); len(longer) <= limit {
		return longer
	}
	return b
}

func (s StepMarks) appendTo(b []byte) []byte {
	name, _ := json.Marshal(shorten(s.Name)) // A string always encodes.
	b = fmt.Appendf(b, `{"name":%s,"in":%d,"out":%d`, name, int64(s.In), int64(s.Out))
	return append(appendFlag(b, "idle", s.Idle), '}')
}

func appendFlag(b []byte, name string, set bool) []byte {
	if !set {
		return b
	}
	return fmt.Appendf(b, `,"%s":true`, name)
}

// shorten cuts from the middle, because scopes share their start and steps their end.
func shorten(name string) string {
	if len(name) <= longestStepName {
		return name
	}
	const ellipsis = "…"
	const half = (longestStepName - len(ellipsis)) / 2
	return strings.ToValidUTF8(name[:half]+ellipsis+name[len(name)-half:], "")
}

// IsReport tells whether some release of Weir wrote an offset's metadata.
func IsReport(metadata string) bool { return strings.HasPrefix(metadata, reportPrefix) }

// ParseReport reads what Encode wrote.
func ParseReport(metadata string) (Report, error) {
	var version struct {
		Weir int `json:"weir"`
	}
	if !IsReport(metadata) || json.Unmarshal([]byte(metadata), &version) != nil {
		return Report{}, errors.New("it is not a Weir report")
	}
	if version.Weir != reportVersion {
		return Report{}, fmt.Errorf("it has format version %d, and this release of Weir reads version %d", version.Weir, reportVersion)
	}
	var r Report
	if err := json.Unmarshal([]byte(metadata), &r); err != nil {
		return Report{}, err
	}
	if r.Slot < 0 || r.Omitted < 0 || r.OmittedTroubles < 0 {
		return Report{}, ErrTruncated
	}
	return r, nil
}
