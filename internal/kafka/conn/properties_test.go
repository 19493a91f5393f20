package conn

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPropertiesHaveJavasSyntax(t *testing.T) {
	got, err := parseProperties("# comment \\\n" +
		"a=1\r\n" +
		"  ! another\r" +
		"\tb : 2 \n" +
		"c 3=4\n" +
		"d\n" +
		"e=x\\\n   # y\\\\\n" +
		`f\=\ g==\t\u00e9\ud83d\ude00\q` + "\n" +
		"latin=\xe9\n" +
		"a=again\\\n\n" +
		"last=z\\")
	want := map[string]string{"a": "again", "b": "2 ", "c": "3=4", "d": "", "e": `x# y\`, "f= g": "=\té😀q", "latin": "é", "last": "z"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestABadEscapeNamesItsLineAndNotItsText(t *testing.T) {
	for _, value := range []string{`hunter2\uzzzz`, `hunter2\u12`, `hunter2\u`} {
		_, err := parseProperties("a=1\npassword=" + value)
		if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func FuzzAnyTextIsParsedOrRefused(f *testing.F) {
	f.Add("a\\\\\\\n\\u0041=\\")
	f.Add(`sasl.jaas.config=m required a="\7" /* b */;`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseProperties(text)
		if (p == nil) == (err == nil) {
			t.Fatalf("got %v and %v", p, err)
		}
		if _, options, err := parseJAAS(p["sasl.jaas.config"]); (options == nil) == (err == nil) {
			t.Fatalf("got %v and %v", options, err)
		}
	})
}

func TestUTF16IsRefusedWithOrWithoutItsMark(t *testing.T) {
	for _, text := range []string{"\xff\xfea\x00=\x001\x00", "a\x00=\x001\x00", "\x00a\x00=\x001"} {
		if p, err := parseProperties(text); err == nil || !strings.Contains(err.Error(), "UTF-16") {
			t.Errorf("%q: got %q, %v", text, p, err)
		}
	}
}

func TestALibrdkafkaValueIsNeverMisread(t *testing.T) {
	for written, want := range map[string]string{`a\\b`: `a\b`, `a\=\:\#\!\ b`: "a=:#! b", `\u20ac`: "€", "pä€😀": "pä€😀", "p\xe4": "pä"} {
		if p, err := parseProperties("sasl.password=" + written); p["sasl.password"] != want || err != nil {
			t.Errorf("%s: got %q, %v", written, p, err)
		}
	}
	for _, line := range []string{
		`sasl.password=hunter2\x`, `sasl.password=hunter2\n`, `sasl.username=CORP\hunter2`, `sasl.oauthbearer.client.secret=\hunter2`,
		`ssl.ca.location=C:\hunter2\ca.pem`, "sasl.password=hunter2\\\nsession.timeout.ms=45000", "sasl.password=hunter2\\",
	} {
		if p, err := parseProperties("a=1\n" + line); err == nil || !strings.Contains(err.Error(), "line 2: ") || !strings.Contains(err.Error(), `as \\`) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %q, %v", line, p, err)
		}
	}
}
