package schema_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/model/schema"
)

var shower = schema.Shower{Items: 2, Bytes: 40}

func TestAKeyIsShownAsItWasTyped(t *testing.T) {
	for description, text := range map[string]string{
		"varint": "-7", "varintz<int8>": "-128", "varuintz<uint64>": "18446744073709551615", "float<float32>": "0.1", "double": "1e+30", "bool": "true",
		"weir.KV<string_utf8, varintz<int>>":                       `{"Key": "a", "Value": 1}`,
		"{A uint16(int16), _, B *string, C []int32, D {E double}}": `{"A": 65535, "B": null, "C": [1, -2], "D": {"E": 2.5}}`,
		"{At time.Time({EncodedBeamData string})}":                 `{"At": "2024-03-01T12:00:00Z"}`,
	} {
		typ := schema.Parse(description)
		keys, err := schema.EncodeKey(typ, text)
		if err != nil {
			t.Fatalf("%s: %v", description, err)
		}
		if got := string(shower.Whole(typ, keys[0])); got != text {
			t.Errorf("%s: %s is shown as %s", description, text, got)
		}
	}
}

func TestATimeOrAnArrayInAKeyIsCheckedAndWrittenAsItIsStored(t *testing.T) {
	typ := schema.Parse("{At time.Time({EncodedBeamData string}), Pair [2]int32}")
	keys, err := schema.EncodeKey(typ, `{"At": "2024-03-01T12:00:00.000Z"}`)
	if want := `{"At": "2024-03-01T12:00:00Z", "Pair": [0, 0]}`; err != nil || string(shower.Whole(typ, keys[0])) != want {
		t.Errorf("got %q and %v, want %s", keys, err, want)
	}
	for text, want := range map[string]string{
		`{"At": "yesterday"}`: `field At: "yesterday" is not a time in RFC 3339`, `{"Pair": [1]}`: "field Pair: [1] is not a list of 2",
	} {
		if _, err := schema.EncodeKey(typ, text); err == nil || err.Error() != want {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestStoredBytesAreShownByTheirDescription(t *testing.T) {
	for _, c := range []struct{ description, stored, want string }{
		// A migration writes a new field as nil.
		{"{A int64, B string, C *bool, D {E [2]boolean}}", "\x04\x01\x0f", `{"A": 0, "B": "", "C": null, "D": {"E": [false, false]}}`},
		{"mine<main.T>", "\x02hi", `"hi"`},
		{"mine<main.T>", "\x02\xff\x00", `{"hex": "ff00"}`},
		{"json<main.T>", "\x0a{\"a\":1}\n\x01\x00", `{"a":1}`},
		{"union<varint, string_utf8>", "\x01\x02\x02\x01x", `{"input": 1, "value": "x"}`},
		{"string_utf8", "\x2a" + strings.Repeat("€", 14), `"` + strings.Repeat("€", 13) + `… 3 more bytes"`},
		{"varint", "\x01\x02", `{"undecoded": "\u0001\u0002", "cause": "the bytes do not match the description of their type"}`},
	} {
		if got := string(shower.Whole(schema.Parse(c.description), []byte(c.stored))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.description, got, c.want)
		}
	}
}

func TestAnyBytesAreShownAsValidJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, description := range []string{
		"kv<double, iterable<nullable<bool>>>", "{A map[int32][]string, B *{C float}, D wrong}", "union<varint, {A bytes}>",
		"envelope<json<x>, varint, none, none, bytes>", "shares<none, varint>", "weir.Windowed<bool, varint>",
	} {
		typ := schema.Parse(description).Bare()
		for range 5000 {
			stored := make([]byte, r.IntN(24))
			for i := range stored {
				stored[i] = []byte{0, 0, 0, 1, 1, 2, 3, 0xff}[r.IntN(8)]
			}
			if shown := shower.Whole(typ, stored); !json.Valid(shown) {
				t.Fatalf("%s: %q is shown as %s", description, stored, shown)
			}
		}
	}
}
