//go:build browser

package test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is one page in a headless Chromium of its own. When the test ends, it fails if the page has
// asked for anything outside its own address, or has put a warning or an error on the console.
// If $WEIR_TEST_SCREENSHOTS names a directory, a picture of the page is left there.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string

	mu         sync.Mutex
	requests   []string
	complaints []string
	// cutOff is set by a test that takes the server away, after which failed requests are no fault.
	cutOff bool
}

// serveMonitor makes the job report to a monitor, and serves that on loopback under a prefix, which may be empty.
func (j *job) serveMonitor(prefix string) *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, j.monitor()))
	server := httptest.NewServer(mux)
	j.t.Cleanup(server.Close)
	return server
}

func (j *job) openStatusPage() *tab { return openTab(j.t, j.serveMonitor("").URL+"/") }

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	// The test's own context ends before its clean-ups, which still need the browser.
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), chromiumOptions(t)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	p := &tab{t: t, ctx: ctx, url: url}
	p.must(chromedp.Listen(ctx, p.record))
	p.resize(1280, 800)
	p.do(chromedp.Navigate(url))
	t.Cleanup(p.audit)
	return p
}

func chromiumOptions(t *testing.T) []chromedp.ExecAllocatorOption {
	t.Helper()
	name := os.Getenv("WEIR_TEST_CHROMIUM")
	if name == "" {
		name = "chromium"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("the browser tests need Chromium: install it, or name it in WEIR_TEST_CHROMIUM: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(hangLimit),
		// No name resolves, in case some service of the browser ignores the switches below.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Chromium refuses to start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// Scroll bars take room, as they do for most users.
		chromedp.Flag("hide-scrollbars", false))
	for _, name := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "disable-gpu", "no-proxy-server"} {
		options = append(options, chromedp.Flag(name, true))
	}
	return options
}

func (p *tab) record(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, "a call of console."+e.Type.String())
	case *cdplog.EventEntryAdded: // Violations of the content security policy come this way.
		serious := e.Entry.Level == cdplog.EntryLevelError || e.Entry.Level == cdplog.EntryLevelWarning
		if expected := p.cutOff && e.Entry.Source == cdplog.EntrySourceNetwork; serious && !expected {
			p.complaints = append(p.complaints, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

func (p *tab) audit() {
	p.screenshot("")
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.requests) == 0 {
		p.t.Error("no request was recorded")
	}
	for _, url := range p.requests {
		if !strings.HasPrefix(url, p.url) {
			p.t.Errorf("the page at %s asked for %s", p.url, url)
		}
	}
	for _, complaint := range p.complaints {
		p.t.Errorf("the console has: %s", complaint)
	}
}

func (p *tab) screenshot(suffix string) {
	dir := os.Getenv("WEIR_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	p.must(err)
	if err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(p.t.Name(), "/", "-")+suffix+".png"), png, 0o644); err != nil {
		p.t.Error(err)
	}
}

func (p *tab) do(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.must(chromedp.Do(p.ctx, action))
}

func (p *tab) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("Chromium: %v", err)
	}
}

func (p *tab) resize(width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
}

func (p *tab) prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	p.must(err)
}

// press sends each character with its key, as a keyboard does. chromedp.KeyEvent
// sends it apart, and so types it even if the page has cancelled the key.
func (p *tab) press(keys string) {
	p.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
		_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, event)
		p.must(err)
		event.Type, event.Text = "keyUp", ""
		_, err = chromedp.Call(p.ctx, input.DispatchKeyEvent, event)
		p.must(err)
	}
}

// click uses the mouse, so it cannot reach an element that something else covers. A refresh
// may move the element from under the pointer; that click is swallowed, and made again.
func (p *tab) click(selector string) {
	p.t.Helper()
	for range 5 {
		at := evaluate[[2]float64](p, `selector => {
			const element = document.querySelector(selector);
			window.hit = false;
			window.onClick ??= event => {
				window.hit = window.aim.contains(event.target);
				if (!window.hit) event.preventDefault(), event.stopPropagation();
			};
			window.aim = element;
			addEventListener("click", window.onClick, {capture: true, once: true});
			element.scrollIntoView({block: "nearest", inline: "nearest"});
			const {x, y, width, height} = element.getBoundingClientRect();
			return [x + width / 2, y + height / 2];
		}`, selector)
		p.do(chromedp.MouseClickXY(at[0], at[1]))
		if evaluate[bool](p, `() => window.hit`) {
			return
		}
	}
	p.t.Fatalf("the mouse cannot reach %s", selector)
}

// evaluate calls a JavaScript function in the page, and waits for its promise if it returns one.
func evaluate[T any](p *tab, function string, args ...any) T {
	p.t.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		p.t.Fatal(err)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, encoded), chromedp.EvalAwaitPromise))
	p.must(err)
	return result
}

// await waits until a JavaScript function returns true.
func (p *tab) await(what, function string, args ...any) {
	p.t.Helper()
	for deadline := time.Now().Add(hangLimit); !evaluate[bool](p, function, args...); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%v for %s. The page reads:\n%.4000s", errHung, what, evaluate[string](p, `() => document.body.innerText`))
		}
	}
}

// awaitText waits until a visible element's text matches a regular expression from end to end.
func (p *tab) awaitText(selector, pattern string) {
	p.t.Helper()
	p.await(fmt.Sprintf("%q in %s", pattern, selector), `(selector, pattern) => [...document.querySelectorAll(selector)].some(
		e => e.checkVisibility() && new RegExp("^(" + pattern + ")$", "s").test(e.textContent))`, selector, pattern)
}

func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `selector => [...document.querySelectorAll(selector)].map(e => e.textContent)`, selector)
}

// step waits for the one box whose name has the given part, and returns a selector for it.
func (p *tab) step(part string) string {
	p.t.Helper()
	const find = `part => [...document.querySelectorAll(".step")].filter(e => e.querySelector(".name").textContent.includes(part))`
	p.await("one step named "+part, `part => (`+find+`)(part).length === 1`, part)
	return fmt.Sprintf(`.step[data-step="%s"]`, evaluate[string](p, `part => (`+find+`)(part)[0].dataset.step`, part))
}

// requireNone runs a JavaScript function that returns a list of faults.
func (p *tab) requireNone(function string, args ...any) {
	p.t.Helper()
	if faults := evaluate[[]string](p, function, args...); len(faults) > 0 {
		p.t.Errorf("%d faults, among them:\n%s", len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}
