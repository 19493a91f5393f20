package wire

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// TopicSet says which topics a read of many has: those of a list, or those that match a pattern.
type TopicSet struct {
	// Names is sorted.
	Names []string `json:"names,omitempty"`
	// Pattern and Except are regular expressions for a whole name.
	Pattern string `json:"pattern,omitempty"`
	Except  string `json:"except,omitempty"`
}

// IsPattern is false for nil too.
func (s *TopicSet) IsPattern() bool { return s != nil && s.Pattern != "" }

// Matcher returns the function that tells whether a topic belongs. Its error is that of an expression.
func (s *TopicSet) Matcher() (func(topic string) bool, error) {
	if s.Pattern == "" {
		return func(topic string) bool { return slices.Contains(s.Names, topic) }, nil
	}
	pattern, err := wholeName(s.Pattern)
	if err != nil {
		return nil, err
	}
	except, err := wholeName(s.Except)
	if err != nil {
		return nil, err
	}
	return func(topic string) bool { return pattern.MatchString(topic) && !except.MatchString(topic) }, nil
}

// compiled has the results of wholeName. A program has few patterns, and asks about each for many topics.
var compiled sync.Map

func wholeName(expression string) (*regexp.Regexp, error) {
	if known, ok := compiled.Load(expression); ok {
		return known.(*regexp.Regexp), nil
	}
	// Alone first, since "a)|(b" would be valid within the group.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile(`^(?:` + expression + `)$`)
	if err == nil {
		compiled.Store(expression, whole)
	}
	return whole, err
}

// Has is Matcher for one topic. An invalid expression matches none.
func (s *TopicSet) Has(topic string) bool {
	matches, err := s.Matcher()
	return err == nil && matches(topic)
}

// String is the pattern, or the names as one.
func (s *TopicSet) String() string {
	const mostListed = 5
	switch {
	case s.Pattern != "":
		return s.Pattern
	case len(s.Names) > mostListed:
		return fmt.Sprintf("%s and %d more", strings.Join(s.Names[:mostListed], "|"), len(s.Names)-mostListed)
	}
	return strings.Join(s.Names, "|")
}
