// Package pattern groups error messages that differ only in their values.
package pattern

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// Blank stands for a value in a pattern.
	Blank = "…"
	// Others is the pattern of the messages that came when there were too many kinds.
	Others = "(other messages)"

	mostKinds = 10_000
	mostWords = 64
	// leastVariants is how many different words must stand in one place of a message for that to count as a value.
	leastVariants = 3
)

// value matches what is a value wherever it stands: a quotation, flat JSON, an address with an @, and a word with a digit.
var value = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B|` + "`[^`]*`" + `|\{[^{}]*\}|\S+@\S+|[-+]?(?:[\pL_]+[-./:])*[\pL_]*\d(?:[\pL\d_]|[-+./:,][\pL\d])*`)

// Kind is the messages that have one pattern.
type Kind struct {
	Pattern string
	// Example is one of the messages.
	Example string
	// Count is that of all the messages, and Marked that of some.
	Count, Marked int64

	varies bool
}

// Set collects messages. Its zero value is empty.
type Set struct{ kinds map[string]*Kind }

// Add counts a message.
func (s *Set) Add(message string, marked bool) {
	words := strings.Fields(value.ReplaceAllLiteralString(message, Blank))
	if len(words) > mostWords {
		words = append(words[:mostWords], Blank)
	}
	kind := Kind{Pattern: strings.Join(words, " "), Example: message, Count: 1}
	if marked {
		kind.Marked = 1
	}
	if s.kinds[kind.Pattern] == nil && len(s.kinds) >= mostKinds {
		kind.Pattern = Others
	}
	s.add(kind)
}

func (s *Set) add(kind Kind) {
	if known := s.kinds[kind.Pattern]; known != nil {
		known.Count, known.Marked = known.Count+kind.Count, known.Marked+kind.Marked
		known.varies = known.varies || kind.varies || known.Example != kind.Example
		return
	}
	if s.kinds == nil {
		s.kinds = map[string]*Kind{}
	}
	s.kinds[kind.Pattern] = &kind
}

// Kinds returns the most frequent first. Messages that are all the same are their own pattern.
func (s *Set) Kinds() (kinds []Kind) {
	for place := range mostWords {
		s.mergeAt(place)
	}
	for _, kind := range s.kinds {
		kinds = append(kinds, *kind)
		if !kind.varies {
			kinds[len(kinds)-1].Pattern = kind.Example
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Pattern, b.Pattern)) })
	return kinds
}

// mergeAt makes one kind of those that differ only in one word, such as a name.
func (s *Set) mergeAt(place int) {
	variants := map[string][]string{}
	for _, pattern := range slices.Sorted(maps.Keys(s.kinds)) {
		if words := strings.Fields(pattern); place < len(words) && len(words) > 1 {
			words[place] = Blank
			general := strings.Join(words, " ")
			variants[general] = append(variants[general], pattern)
		}
	}
	for general, patterns := range variants {
		if len(patterns) < leastVariants {
			continue
		}
		for _, pattern := range patterns {
			kind := *s.kinds[pattern]
			delete(s.kinds, pattern)
			kind.Pattern = general
			s.add(kind)
		}
	}
}
