package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// checkNames refuses an object that has a name twice. A map gets the last of the values, a struct a blend, and
// another language perhaps the first, so what was checked need not be what is read. The text must be valid JSON.
func checkNames(text []byte) error {
	// names has those of the objects that are open, and starts the index of each one's first.
	names, starts := make([][]byte, 0, 32), make([]int, 0, 8)
	var quoted []byte
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end := endOfString(text, i)
			quoted, i = text[i:end+1], end
		case ':':
			names = append(names, unquote(quoted))
		case '{':
			starts = append(starts, len(names))
		case '}':
			start := starts[len(starts)-1]
			own := names[start:]
			slices.SortFunc(own, bytes.Compare)
			for n := 1; n < len(own); n++ {
				if bytes.Equal(own[n-1], own[n]) {
					return fmt.Errorf("an object has the name %.100q twice", string(own[n]))
				}
			}
			names, starts = names[:start], starts[:len(starts)-1]
		}
	}
	return nil
}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	i := start + 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var name string
	_ = json.Unmarshal(quoted, &name) // It is a valid string.
	return []byte(name)
}
