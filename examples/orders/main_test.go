package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
)

const asCommand = "WEIR_TEST_ORDERS_MAIN"

// TestMain lets the tests start this binary as the example itself. They use the
// example's default runner, or the one given by `go test . --runner=NAME`.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func command(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	if *runners.Runner != "" {
		args = append([]string{"--runner=" + *runners.Runner}, args...)
	}
	var out, errOut strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

// results are what one run gave, with its lines sorted.
type results struct {
	Counts   []string // the summary's rows for the steps, and its revenue
	Orders   []string
	Failures []string // as "step: origin"
	Revenue  string
}

func runExample(t *testing.T, args ...string) (r results, summary string) {
	t.Helper()
	return runInto(t, filepath.Join(t.TempDir(), "new", "out"), args...)
}

func runInto(t *testing.T, dir string, args ...string) (r results, summary string) {
	t.Helper()
	summary, stderr, err := command(t, append(args, "--output", dir)...)
	if err != nil {
		t.Fatalf("%v: %s", err, stderr)
	}
	r.Counts = counts(summary)
	r.Revenue = readFile(t, filepath.Join(dir, revenueFile))
	r.Orders = slices.Sorted(strings.Lines(readFile(t, filepath.Join(dir, ordersFile))))
	for line := range strings.Lines(readFile(t, filepath.Join(dir, failuresFile))) {
		var f weir.Failure
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatal(err)
		}
		r.Failures = append(r.Failures, f.PipelineStep+": "+f.OriginElement)
	}
	slices.Sort(r.Failures)
	return r, summary
}

func counts(summary string) (rows []string) {
	lines := strings.Split(summary, "\n")
	for _, i := range []int{1, 2, 3, 5} {
		row, _, _ := strings.Cut(lines[i], " rows")
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func inputFile(t *testing.T, content string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "in.csv"), content)
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

var header, sampleRows, _ = strings.Cut(strings.ReplaceAll(sample, "\r", ""), "\n")

func TestSample(t *testing.T) {
	got, _ := runExample(t)

	wantEqual(t, got.Counts, []string{"Parse 11 10 0 1", "Enrich 10 9 0 1", "Validate 9 7 1 1", "Revenue: 123.625 in 5"})
	wantEqual(t, got.Revenue, `day,country,revenue
2024-03-01,France,0.300
2024-03-01,United Kingdom,65.200
2024-03-02,France,22.000
2024-03-02,Germany,36.000
2024-03-02,"Korea, Republic of",0.125
`)
	wantEqual(t, got.Failures, []string{
		"Enrich: 1003,B02,BEESWAX CANDLE,4,2024-03-01 23:59:59,2.2,,France",
		"Parse: 1006,L33,LINEN APRON,two,2024-03-02 10:05:00,18,504,Germany",
		"Validate: 1007,G00,GIFT WRAP,1,2024-03-02 11:30:00,0.0,502,France",
	})
	if len(got.Orders) != 7 {
		t.Fatalf("got %d orders, want 7", len(got.Orders))
	}
	wantEqual(t, got.Orders[3], `{"invoice_no":"1002","stock_code":"F07","description":"PHOTO FRAME 7\" OAK","quantity":3,`+
		`"invoice_date":"2024-03-01T13:40:00Z","unit_price":0.100,"customer_id":"502","country":"France","total":0.300}`+"\n")
}

func TestPrismGivesTheSameResults(t *testing.T) {
	want, _ := runExample(t)
	got, _ := runExample(t, "--runner=prism")
	wantEqual(t, got, want)
}

func TestAllowGuests(t *testing.T) {
	got, _ := runExample(t, "--allow_guests")
	wantEqual(t, got.Counts, []string{"Parse 11 10 0 1", "Enrich 10 10 0 0", "Validate 10 8 1 1", "Revenue: 132.425 in 5"})
}

func TestWithoutFlagsItShowsInputAndOriginSideBySide(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	stdout, stderr, err := command(t)
	if err != nil || stderr != "" {
		t.Fatalf("%v: %s", err, stderr)
	}
	for _, want := range []string{
		"in Enrich: the order has no CustomerID",
		`{"invoice_no":"1003","stock_code":"B02","descr | 1003,B02,BEESWAX CANDLE,`,
	} {
		if !strings.Contains(stdout, want) {
			t.Errorf("%q is missing from:\n%s", want, stdout)
		}
	}
	if left, err := filepath.Glob(filepath.Join(temp, "weir-orders-*")); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestTheFormOfTheFileChangesNothing(t *testing.T) {
	want, _ := runExample(t)
	plain := header + "\n" + sampleRows
	for name, content := range map[string]string{
		"plain":         plain,
		"BOM":           "\uFEFF" + plain,
		"CRLF":          strings.ReplaceAll(plain, "\n", "\r\n"),
		"blank lines":   "\n \n" + strings.ReplaceAll(plain, "\n", "\n\n\t\r\n"),
		"lower case":    strings.ToLower(header) + "\n" + sampleRows,
		"quoted header": `"` + strings.ReplaceAll(header, ",", `", "`) + "\"\n" + sampleRows,
		"no last LF":    strings.TrimSuffix(plain, "\n"),
		"header again":  plain + header + "\n",
		"all together":  "\uFEFF\r\n" + strings.ToUpper(header) + "\r\n" + strings.ReplaceAll(sampleRows, "\n", "\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := runExample(t, "--input", inputFile(t, content))
			wantEqual(t, got, want)
		})
	}
}

func TestFileNameIsNotAPattern(t *testing.T) {
	want, _ := runExample(t)
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a1.csv"), sample)
	for _, name := range []string{"a[1].csv", "a*.csv", "a?.csv", `a\1.csv`, "a[.csv", "unpacked.gz"} {
		t.Run(name, func(t *testing.T) {
			got, _ := runInto(t, filepath.Join(dir, name+".out"), "--input", writeFile(t, filepath.Join(dir, name), sample))
			wantEqual(t, got, want)
		})
	}
}

func TestEmptyResultsReplaceThoseOfAnEarlierRun(t *testing.T) {
	want := results{
		Counts:  []string{"Parse 0 0 0 0", "Enrich 0 0 0 0", "Validate 0 0 0 0", "Revenue: 0.000 in 0"},
		Revenue: "day,country,revenue\n",
	}
	dir, empty := t.TempDir(), inputFile(t, header)
	got, _ := runInto(t, dir, "--input", empty)
	wantEqual(t, got, want)

	runInto(t, dir)
	got, _ = runInto(t, dir, "--input", empty)
	wantEqual(t, got, want)
}

func TestDayBefore1970(t *testing.T) {
	got, _ := runExample(t, "--input", inputFile(t, header+"\n1,A,B,2,1969-06-01 09:15:00,1.5,7,UK"))
	wantEqual(t, got.Revenue, "day,country,revenue\n1969-06-01,UK,3.000\n")
}

func TestSummaryEscapesControlCharactersAndCutsLongLines(t *testing.T) {
	_, summary := runExample(t, "--input", inputFile(t, header+"\n\x1b[2J\u009b\u202e"+strings.Repeat("x", 100_000)))
	if strings.ContainsAny(summary, "\x1b\u009b\u202e") || !strings.Contains(summary, `\x1b[2J\u009b\u202e`) {
		t.Errorf("not escaped: %.2000q", summary)
	}
	if len(summary) > 2000 || !strings.Contains(summary, "x…") {
		t.Errorf("not cut: %.2000q", summary)
	}
}

func TestBadInputGetsOneLineAndANonZeroExit(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"missing file":     {[]string{"--input", filepath.Join(dir, "no\nsuch.csv")}, `no\nsuch.csv": no such file`},
		"directory":        {[]string{"--input", dir}, "not a regular file"},
		"empty file":       {[]string{"--input", inputFile(t, "\n")}, "the file is empty"},
		"no header":        {[]string{"--input", inputFile(t, sampleRows)}, "header must be " + header + `, but it is "1001,T10`},
		"other columns":    {[]string{"--input", inputFile(t, strings.Replace(sample, "Quantity", "Qty\x1b", 1))}, `Qty\x1b`},
		"extra column":     {[]string{"--input", inputFile(t, header+",Note\n")}, "Country,Note"},
		"long first line":  {[]string{"--input", inputFile(t, strings.Repeat("x", 1<<20))}, "first line cannot be read"},
		"gzip":             {[]string{"--input", inputFile(t, "\x1f\x8b\x08")}, "unpack it"},
		"UTF-16":           {[]string{"--input", inputFile(t, "\xff\xfeI\x00")}, "UTF-16"},
		"CR":               {[]string{"--input", inputFile(t, strings.ReplaceAll(sample, "\n", "\r"))}, "bare CR"},
		"output is a file": {[]string{"--output", inputFile(t, "")}, "cannot create the output directory"},
		"one topic":        {[]string{"--dlq_topic", "dead"}, "needs --input_topic"},
		"bare argument":    {[]string{"orders.csv"}, "--input"},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, err := command(t, c.args...)
			if err == nil || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, c.want) {
				t.Errorf("got %v, stdout %q, stderr %q; want one line with %q", err, stdout, stderr, c.want)
			}
		})
	}
}
