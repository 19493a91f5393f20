package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/model/element"
)

// These start the payloads of an order in each language, and of a key.
const avroOrder, protobufOrder, jsonOrder, avroKey = "\x00\x00\x00\x00\x07", "\x00\x00\x00\x00\x08\x02\x02", "\x00\x00\x00\x00\x09", "\x00\x00\x00\x00\x0a"

func newRegistry(t *testing.T, options ...srfake.Option) *srfake.Registry {
	registry := srfake.New(options...)
	t.Cleanup(registry.Close)
	registry.SeedSchema("a", 1, 7, sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"id","type":"string"},{"name":"cents","type":"long"}]}`})
	registry.SeedSchema("p", 1, 8, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Other {} message Order { string id = 1; }`})
	registry.SeedSchema("j", 1, 9, sr.Schema{Type: sr.TypeJSON, Schema: `{"required":["id"]}`})
	registry.SeedSchema("k", 1, 10, sr.Schema{Schema: `"string"`})
	return registry
}

func withRecord(l format.Letter, key, value string, headers ...spec.Header) format.Letter {
	l.Source.Key, l.Source.Value, l.Source.Headers = []byte(key), []byte(value), headers
	return l
}

// writeFramed writes a letter for each value, all from one partition.
func (f *fixture) writeFramed(values ...string) {
	for i, value := range values {
		f.write(withRecord(f.failure("Parse", 3*i), avroKey+"\x02k", value))
	}
}

func TestFramedKeysAndValuesAreShownAsJSON(t *testing.T) {
	f, url := newFixture(t), newRegistry(t).URL()
	f.writeFramed(avroOrder+"\x04A2\x06", protobufOrder+"\x0a\x06\x1b[2J\u009b", jsonOrder+`{ "sku": 1 }`, "plain", avroOrder+"\x04A", "\x00\x00\x00\x00\x63")
	shown := f.run(0, "show", "--schema-registry", url, "--limit", "0")
	contains(t, shown.stdout, `Key         "k"`, "Key schema  10 (Avro)", "Schema      7 (Avro)", `  "id": "A2",`, "8 (Protobuf)", "9 (JSON Schema)", "plain",
		"not decoded: reading it with schema 7", "not decoded: it names schema 99")
	listed := f.run(0, "list", "--schema-registry", url)
	contains(t, listed.stdout, "VALUE", `{"id":"A2","cents":3}`, `{"sku":1}`)
	asJSON := f.run(0, "list", "--schema-registry", url, "--json")
	contains(t, asJSON.stdout, `"key_schema":{"id":10,"type":"AVRO"},"key_json":"k","value_schema":{"id":7,"type":"AVRO"},"value_json":{"id":"A2","cents":3}}`,
		`"value_schema":{"id":99,"error":"it names schema 99`)
	for _, o := range []outcome{shown, listed, asJSON} {
		equal(t, []bool{strings.ContainsAny(o.stdout, "\x1b\u009b"), o.stderr != ""}, []bool{false, false})
	}

	without := f.run(0, "show", "--limit", "0")
	contains(t, without.stdout, `\x04A2`)
	equal(t, without.stderr, "weir: the value of 0@0 seems to have a schema; --schema-registry shows it as JSON\n")
	equal(t, strings.Contains(without.stdout+f.run(0, "list", "--json").stdout, "chema"), false)
}

func TestAValueFileIsEncodedWithTheLettersOwnSchemaAndFraming(t *testing.T) {
	f, registry := newFixture(t), newRegistry(t)
	f.writeFramed(avroOrder+"\x04A", protobufOrder, jsonOrder+`{}`, "plain", avroOrder+"\x84\x00A2\x06")
	inHeader := spec.Header{Key: "__value_schema_id", Value: []byte(avroOrder)}
	f.write(withRecord(f.failure("Parse", 30), "k", "\x04A2\x06", inHeader))
	flags := func(id, text string, more ...string) []string {
		return append(more, id, "--schema-registry", registry.URL(), "--value-file", f.file(text))
	}
	contains(t, f.run(exitRefused, "replay", flags("0@0", `{"id":"B","cent":1}`)...).stderr, `the value: it does not fit schema 7: Order has no field "cent"`)
	contains(t, f.run(exitRefused, "replay", flags("0@2", `{}`+`{}`)...).stderr, "not JSON")
	contains(t, f.run(exitRefused, "replay", flags("0@3", `{}`)...).stderr, "names no schema")

	saved := asSaved("{\n\"id\": \"B\"\n}\n")
	f.replay(counts{Replayed: 1}, flags("0@0", `{"id":"B","cents":1}`)...)
	f.replay(counts{Already: 1}, flags("0@0", `{"id":"B","cents":1}`)...)
	f.replay(counts{Replayed: 1}, flags("0@1", saved[3])...)
	f.replay(counts{Replayed: 1}, flags("0@2", saved[4])...)
	f.replay(counts{Replayed: 1}, flags("0@3", "raw", "--binary")...)
	f.replay(counts{Replayed: 1}, flags("0@4", `{"cents":3,"id":"A2"}`)...)
	f.replay(counts{Replayed: 1}, flags("0@5", `{"id":"B","cents":1}`)...)
	const key = avroKey + "\x02k="
	equal(t, f.values(f.source), []string{
		key + avroOrder + "\x02B\x02", key + protobufOrder + "\x0a\x01B", key + jsonOrder + `{"id":"B"}`, key + "raw", key + avroOrder + "\x84\x00A2\x06", "k=\x02B\x02",
	})
	sent := f.committed(f.source)[5].Headers[0]
	equal(t, spec.Header(sent), inHeader)
}

func TestTextInThePlaceOfAFramedValueIsWarnedOfAndIsAnotherCorrection(t *testing.T) {
	const warning, framed = "warning: the value of 0@0 seems to have a schema", avroOrder + "\x04A2\x06"
	f, url := newFixture(t), newRegistry(t).URL()
	f.writeFramed(framed, framed, "plain")
	file := f.file(`{"id":"B","cents":1}`)
	contains(t, f.run(0, "replay", "--from-file", f.file(`{"letter":"0@0","origin_element":"{}"}`), "--dry-run").stderr, warning)
	contains(t, f.run(0, "replay", "0@0", "--value-file", file, "--dry-run").stderr, warning)
	contains(t, f.run(0, "replay", "0@0", "--value-file", file).stderr, warning)
	contains(t, f.run(exitRefused, "replay", "0@0", "--value-file", file, "--schema-registry", url, "--json").stdout, `"already_ended":1`)
	f.replay(counts{Already: 1}, "0@0", "--value-file", file, "--schema-registry", url, "--binary")
	equal(t, f.run(0, "replay", "0@1", "--value-file", file, "--binary").stderr+f.run(0, "replay", "0@2", "--value-file", file).stderr, "")
}

func TestAListedFileTakesEditsOfItsJSON(t *testing.T) {
	f, url := newFixture(t), newRegistry(t).URL()
	f.writeFramed(avroOrder+"\x04A1\x06", avroOrder+"\x84\x00A2\x06", jsonOrder+`{ "sku": 1 }`, "\x00\x00\x00\x00\x63")
	listed := f.run(0, "list", "--schema-registry", url, "--json").stdout
	edit := func(pairs ...string) string {
		text := listed
		for i := 0; i < len(pairs); i += 2 {
			contains(t, text, pairs[i])
			text = strings.Replace(text, pairs[i], pairs[i+1], 1)
		}
		return f.file(text)
	}
	for cause, file := range map[string]string{
		"line 2, letter 0@1: the correction does not apply: the value: it does not fit schema 7": edit(`"A2","cents":3`, `"A2","cents":"3"`),
		"edit source.value_json": edit(`\u0004A1`, `\u0004B1`),
		"edit one":               edit(`"id":"A1"`, `"id":"B1"`, `"value_base64":"AAAAAAc`, `"value_base64":"AAAAAAg`),
	} {
		contains(t, f.run(exitFailed, "replay", "--schema-registry", url, "--from-file", file).stderr, cause, "nothing was sent")
	}
	file := edit(`"key_json":"k"`, `"key_json":"new"`, `"id":"A1"`, `"id":"B1"`)
	contains(t, f.run(exitFailed, "replay", "--from-file", file).stderr, "it was listed with --schema-registry")
	equal(t, f.replay(counts{Replayed: 4}, "--schema-registry", url, "--from-file", file).Changed, 1)
	f.replay(counts{Already: 4}, "--schema-registry", url, "--from-file", file)
	const key = avroKey + "\x02k="
	equal(t, f.values(f.source), []string{
		avroKey + "\x06new=" + avroOrder + "\x04B1\x06", key + avroOrder + "\x84\x00A2\x06", key + jsonOrder + `{ "sku": 1 }`, key + "\x00\x00\x00\x00\x63",
	})
}

func TestAResumedInputIsEncodedOnlyIfItIsARecord(t *testing.T) {
	f, url := newResumable(t), newRegistry(t).URL()
	entryFor["Decode"] = resume.Entry{Shape: entryFor["Enrich"].Shape, Form: resume.AsRecord}
	defer delete(entryFor, "Decode")
	f.app = f.publish("decoding")
	stored := &spec.Record{Value: []byte(protobufOrder)}
	for i, entry := range []string{"Parse", "Price", "Decode"} {
		l := f.ticketed(entry, i, func(ticket *resume.Ticket) {
			if entry == "Decode" {
				ticket.Value = element.AppendPrefixed(nil, stored.Append(nil))
			}
		})
		f.write(withRecord(l, "k", jsonOrder+"{}"))
		f.resume(0, "0@"+string(rune('0'+i)), "--schema-registry", url, "--value-file", f.file(`{"id": "B"}`))
		// Without the registry the same file is another correction only for a record.
		f.resume(map[string]int{"Parse": exitRefused, "Decode": exitRefused}[entry], "0@"+string(rune('0'+i)), "--value-file", f.file(`{"id": "B"}`))
	}
	stored.Value = []byte(protobufOrder + "\x0a\x01B")
	equal(t, f.sent(), []string{
		"Parse: itself of " + jsonOrder + `{"id":"B"}`, "Price: input 1 of " + jsonOrder + `{} as {"id": "B"}`, "Decode: " + string(stored.Append(nil)) + " of " + jsonOrder + "{}",
	})
}

func TestTheRegistrysLoginComesFromAFileAndItsFailureFailsTheCommand(t *testing.T) {
	f, url := newFixture(t), newRegistry(t, srfake.WithAuth("Basic a2V5OnMzY3IzdA==")).URL()
	f.writeFramed(avroOrder + "\x04A2\x06")
	config := f.file("schema.registry.url=" + url + "\nbasic.auth.user.info=key:s3cr3t\n")
	for _, flags := range [][]string{{"--schema-registry-config", config}, {"--client-config", config, "--schema-registry", url}} {
		var l letterJSON
		f.check(json.Unmarshal([]byte(f.run(0, "show", append(flags, "--json")...).stdout), &l))
		equal(t, string(l.Source.ValueJSON), `{"id":"A2","cents":3}`)
	}
	wrong := strings.Replace(url, "//", "//key:wr0ng@", 1)
	for _, command := range [][]string{{"show"}, {"list"}, {"replay", "0@0", "--value-file", f.file(`{}`)}} {
		o := f.run(exitFailed, command[0], append(command[1:], "--schema-registry", wrong)...)
		contains(t, o.stderr, "the Schema Registry at "+url)
		equal(t, strings.Contains(o.stderr, "wr0ng"), false)
	}
	f.run(exitUsage, "show", "--schema-registry=")
	f.wantOrders(f.source)
}
