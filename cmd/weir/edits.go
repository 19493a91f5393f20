package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/schemas/codec"
)

// notWhole finds what a failure puts in a text that it cannot show as it is.
var notWhole = regexp.MustCompile(`…\[(truncated from|cut to fit)|bytes:\\?"`)

// edited is one letter of a file that 'list --json' wrote and a person has changed.
type edited struct {
	line int
	text json.RawMessage
}

// loadEdits compares each letter of a file with the one in the topic, before anything is sent. If byOrigin
// is set, a correction is for all the letters that share the origin, since that is sent only for the first.
func loadEdits(ctx context.Context, r *reading, path string, byOrigin bool) (func(replay.Letter) order.Fix, error) {
	content, err := readFile(path, largestEditedFile)
	if err == nil {
		content, err = asText(content)
	}
	if err != nil {
		return nil, err
	}
	letters, err := splitEdits(r.topic, content)
	if err != nil {
		return nil, err
	}
	placeOf := func(l replay.Letter) format.Coordinates {
		if byOrigin && l.Source != nil {
			return l.Coordinates()
		}
		return l.At
	}
	var f *framer
	if r.viewer != nil {
		f = &framer{ctx, r.viewer}
	}
	fixes, missing := map[format.Coordinates]order.Fix{}, maps.Clone(letters)
	for l, err := range r.all(ctx) {
		if err != nil {
			return nil, err
		}
		e, listed := letters[l.At]
		if !listed {
			continue
		}
		delete(missing, l.At)
		fix, err := e.fix(l, f)
		if earlier := fixes[placeOf(l)]; err == nil && earlier.Changes() && fix.Changes() && !reflect.DeepEqual(earlier, fix) {
			err = errors.New("another letter with the same origin has a different correction")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d, letter %s: %w", e.line, letterID(l.At), err)
		}
		if fix.Source != nil && losesSchema(l.Source, fix.Source) {
			r.notef("warning: the value of %s seems to have a schema, and its correction names none; to encode JSON, list and send it with --schema-registry", letterID(l.At))
		}
		if fix.Changes() {
			fixes[placeOf(l)] = fix
		}
	}
	if len(missing) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Keys(missing)), func(a, b format.Coordinates) int { return cmp.Compare(missing[a].line, missing[b].line) })
		return nil, fmt.Errorf("line %d: topic %s has no letter %s", missing[first].line, r.topic, letterID(first))
	}
	r.chosen = func(l replay.Letter) bool { return letters[l.At].text != nil }
	return func(l replay.Letter) order.Fix { return fixes[placeOf(l)] }, nil
}

func losesSchema(stored, sent *spec.Record) bool {
	return sent.Value != nil && codec.LooksFramed(encodedPart(stored, codec.Value)) && !codec.LooksFramed(encodedPart(sent, codec.Value))
}

// splitEdits takes JSON objects, one a line or indented, or an array of them as jq and editors make.
func splitEdits(topic string, content []byte) (map[format.Coordinates]edited, error) {
	letters, decoder := map[format.Coordinates]edited{}, json.NewDecoder(bytes.NewReader(content))
	inArray := bytes.HasPrefix(bytes.TrimSpace(content), []byte("["))
	if inArray {
		_, _ = decoder.Token() // It is that bracket.
	}
	for line, counted := 1, 0; decoder.More(); {
		start := len(content) - len(bytes.TrimLeft(content[decoder.InputOffset():], ", \t\r\n"))
		line, counted = line+bytes.Count(content[counted:start], []byte("\n")), start
		e := edited{line: line}
		at, err := e.read(topic, decoder)
		if _, twice := letters[at]; err == nil && twice {
			err = fmt.Errorf("the letter %s is on line %d too", letterID(at), letters[at].line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		letters[at] = e
	}
	rest := string(bytes.TrimSpace(content[decoder.InputOffset():]))
	switch {
	case inArray && rest != "]" || !inArray && rest != "":
		return nil, fmt.Errorf("its brackets do not match: after the last letter comes %.20q", rest)
	case len(letters) == 0:
		return nil, errors.New("it has no letter")
	}
	return letters, nil
}

func (e *edited) read(topic string, decoder *json.Decoder) (at format.Coordinates, err error) {
	var named struct {
		Letter string `json:"letter"`
	}
	if err = decoder.Decode(&e.text); errors.Is(err, io.ErrUnexpectedEOF) {
		return at, errors.New("the file ends within this letter")
	} else if err == nil {
		err = json.Unmarshal(e.text, &named)
	}
	if err != nil {
		return at, fmt.Errorf("it is not a letter as 'weir dlq list --json' writes it: %w", err)
	}
	return parseLetterID(topic, named.Letter)
}

// fix finds what was changed. A field that was left out is unchanged. f is nil without a Schema Registry.
func (e edited) fix(l replay.Letter, f *framer) (fix order.Fix, err error) {
	// Both go through JSON, which replaces bytes that are not UTF-8.
	var was, now letterJSON
	listed, err := json.Marshal(letter{Letter: l}.json())
	decoder := json.NewDecoder(bytes.NewReader(e.text))
	decoder.DisallowUnknownFields()
	err = errors.Join(err, json.Unmarshal(listed, &was), json.Unmarshal(listed, &now))
	if now.Source != nil {
		now.Source.Headers = nil // A header that lacks a field would get that of the one in its place.
	}
	if err = errors.Join(err, decoder.Decode(&now)); err != nil {
		return fix, err
	}
	if now.Source != nil && was.Source != nil && now.Source.Headers == nil {
		now.Source.Headers = was.Source.Headers
	}
	if now.Step != was.Step || !now.Time.Equal(was.Time) || !reflect.DeepEqual(now.EventTime, was.EventTime) || !reflect.DeepEqual(now.Source.place(), was.Source.place()) {
		return fix, errors.New("its step, its times or its source's place is not that of the letter in the topic; those cannot be edited, so check --topic")
	}
	if now.Input != was.Input {
		if mark := notWhole.FindString(now.Input); mark != "" && strings.Contains(was.Input, mark) {
			return fix, fmt.Errorf("input_element still has %q, with which the letter shows an input that is cut or is no text; use --value-file", mark)
		}
		fix.Input = &now.Input
	}
	key, value := now.Source.takeJSON()
	if key == nil && value == nil && reflect.DeepEqual(now.Origin, was.Origin) && reflect.DeepEqual(now.Source, was.Source) {
		return fix, nil
	}
	if l.Source == nil || l.Omitted {
		return fix, errors.New("the letter does not have its source record, so that cannot be edited; use --value-file")
	}
	if !reflect.DeepEqual(now.Origin, was.Origin) || !reflect.DeepEqual(now.Source, was.Source) {
		if fix.Source, err = editedSource(l.Source, was, now); err != nil {
			return fix, err
		}
	}
	if f != nil && !reflect.DeepEqual(now.Origin, was.Origin) && codec.LooksFramed(encodedPart(l.Source, codec.Value)) {
		return fix, errors.New("origin_element was edited, and has the bytes of a value with a schema; edit source.value_json")
	}
	return f.withJSON(fix, l.Source, key, value)
}

func editedSource(stored *spec.Record, was, now letterJSON) (*spec.Record, error) {
	source := &spec.Record{Key: now.Source.Key, Value: now.Source.Value, Headers: stored.Headers}
	if !reflect.DeepEqual(now.Source.Headers, was.Source.Headers) {
		source.Headers = nil
		for _, h := range now.Source.Headers {
			source.Headers = append(source.Headers, spec.Header(h))
		}
	}
	switch text := now.Origin; {
	case reflect.DeepEqual(text, was.Origin):
	case text == nil:
		return nil, errors.New("origin_element was made null; for a null value, make source.value_base64 null")
	case !reflect.DeepEqual(source.Value, was.Source.Value) && string(source.Value) != *text:
		return nil, errors.New("origin_element and source.value_base64 were both edited, and differ")
	case !utf8.Valid(stored.Value) && strings.ContainsRune(*text, utf8.RuneError):
		return nil, errors.New("origin_element has U+FFFD in the place of bytes that are not UTF-8; edit source.value_base64")
	default:
		source.Value = []byte(*text)
	}
	return source, nil
}
