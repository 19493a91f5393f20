package conn

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// ReadProperties reads a client.properties file as Kafka's tools do: in the
// syntax of java.util.Properties, and in ISO 8859-1.
func ReadProperties(path string) (map[string]string, error) {
	data, err := readRepeatably(path)
	if err != nil {
		return nil, fmt.Errorf("reading the Kafka client configuration: %w", err)
	}
	p, err := parseProperties(string(data))
	if err != nil {
		return nil, fmt.Errorf("reading the Kafka client configuration %s: %w", path, err)
	}
	return p, nil
}

const (
	blanks  = " \t\f"
	utf8BOM = "\xef\xbb\xbf"
)

func parseProperties(text string) (map[string]string, error) {
	// Without its mark UTF-16 shows by a zero in the first character. Every setting would be ignored, security.protocol too.
	if start := text[:min(len(text), 2)]; start == "\xff\xfe" || start == "\xfe\xff" || strings.Contains(start, "\x00") {
		return nil, errors.New("it is in UTF-16; save it as ASCII or ISO 8859-1")
	}
	// Java makes the mark a part of the first name, and so loses that setting, which may be security.protocol.
	text = strings.TrimPrefix(text, utf8BOM)
	p := map[string]string{}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i := 0; i < len(lines); i++ {
		first, line := i+1, strings.TrimLeft(lines[i], blanks)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		for (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
			line = line[:len(line)-1]
			i++
			if i < len(lines) {
				line += strings.TrimLeft(lines[i], blanks)
			}
		}
		rawKey, rawValue := splitProperty(line)
		key, keyErr := unescape(rawKey)
		rawValue, err := fromLibrdkafka(key, rawValue, i >= first)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", first, err)
		}
		value, valueErr := unescape(rawValue)
		if keyErr != nil || valueErr != nil {
			return nil, fmt.Errorf("line %d: %w", first, errEscape)
		}
		p[key] = value
	}
	return p, nil
}

// splitProperty cuts at the first blank, equals sign or colon that is not escaped.
func splitProperty(line string) (key, value string) {
	end := 0
	for ; end < len(line) && strings.IndexByte(blanks+"=:", line[end]) < 0; end++ {
		if line[end] == '\\' {
			end++
		}
	}
	value = strings.TrimLeft(line[end:], blanks)
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	return line[:end], value
}

var errEscape = errors.New(`\u is not followed by four hexadecimal digits; write a backslash as \\`)

// unescape needs every backslash of s to be followed by a character.
func unescape(s string) (string, error) {
	var units []uint16
	for i := 0; i < len(s); i++ {
		unit := uint16(s[i])
		if s[i] == '\\' {
			i++
			unit = uint16(s[i])
			if n := strings.IndexByte("tnrf", s[i]); n >= 0 {
				unit = uint16("\t\n\r\f"[n])
			} else if s[i] == 'u' {
				code, err := strconv.ParseUint(s[i+1:min(i+5, len(s))], 16, 16)
				if i += 4; err != nil || i >= len(s) {
					return "", errEscape
				}
				unit = uint16(code)
			}
		}
		units = append(units, unit)
	}
	return string(utf16.Decode(units)), nil
}
