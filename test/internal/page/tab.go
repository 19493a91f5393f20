//go:build browser

package page

import (
	"context"
	"encoding/json"
	"fmt"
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

	"github.com/weirstream/weir/test/internal/harness"
)

// Tab is one page in a headless Chromium of its own. When the test ends, it fails if the page has
// asked for anything outside its own address, or has put a warning or an error on the console.
// If $WEIR_TEST_SCREENSHOTS names a directory, a picture of the page is left there.
type Tab struct {
	T   *testing.T
	URL string
	ctx context.Context

	mu         sync.Mutex
	requests   []string
	complaints []string
	// cutOff is set by a test that takes the server away, after which failed requests are no fault.
	cutOff bool
}

// OpenTab starts a Chromium, and loads the page in a window of 1280 by 800.
func OpenTab(t *testing.T, url string) *Tab {
	t.Helper()
	// The test's own context ends before its clean-ups, which still need the browser.
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), chromiumOptions(t)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	p := &Tab{T: t, ctx: ctx, URL: url}
	p.must(chromedp.Listen(ctx, p.record))
	p.Resize(1280, 800)
	p.Do(chromedp.Navigate(url))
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
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(harness.HangLimit),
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

func (p *Tab) record(event any) {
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

// AllowFailedRequests is for a test that takes the server away.
func (p *Tab) AllowFailedRequests() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutOff = true
}

func (p *Tab) audit() {
	p.Screenshot("")
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.requests) == 0 {
		p.T.Error("no request was recorded")
	}
	for _, url := range p.requests {
		if !strings.HasPrefix(url, p.URL) {
			p.T.Errorf("the page at %s asked for %s", p.URL, url)
		}
	}
	for _, complaint := range p.complaints {
		p.T.Errorf("the console has: %s", complaint)
	}
}

// Screenshot saves a picture under the test's name and the suffix, if pictures are wanted.
func (p *Tab) Screenshot(suffix string) {
	dir := os.Getenv("WEIR_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	p.must(err)
	if err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(p.T.Name(), "/", "-")+suffix+".png"), png, 0o644); err != nil {
		p.T.Error(err)
	}
}

// Do runs an action that must succeed.
func (p *Tab) Do(action chromedp.Action[chromedp.Void]) {
	p.T.Helper()
	p.must(chromedp.Do(p.ctx, action))
}

func (p *Tab) must(err error) {
	p.T.Helper()
	if err != nil {
		p.T.Fatalf("Chromium: %v", err)
	}
}

// Resize sets the size of the window.
func (p *Tab) Resize(width, height int64) {
	p.T.Helper()
	p.Do(chromedp.EmulateViewport(width, height))
}

// Prefer sets the colour scheme, "light" or "dark".
func (p *Tab) Prefer(scheme string) {
	p.T.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	p.must(err)
}

// Press sends each character with its key, as a keyboard does. chromedp.KeyEvent
// sends it apart, and so types it even if the page has cancelled the key.
func (p *Tab) Press(keys string) {
	p.T.Helper()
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

// Click uses the mouse, so it cannot reach an element that something else covers. A refresh
// may move the element from under the pointer; that click is swallowed, and made again.
func (p *Tab) Click(selector string) {
	p.T.Helper()
	for range 5 {
		at := Evaluate[[2]float64](p, `selector => {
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
		p.Do(chromedp.MouseClickXY(at[0], at[1]))
		if Evaluate[bool](p, `() => window.hit`) {
			return
		}
	}
	p.T.Fatalf("the mouse cannot reach %s", selector)
}

// Evaluate calls a JavaScript function in the page, and waits for its promise if it returns one.
func Evaluate[T any](p *Tab, function string, args ...any) T {
	p.T.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		p.T.Fatal(err)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, encoded), chromedp.EvalAwaitPromise))
	p.must(err)
	return result
}

// Await waits until a JavaScript function returns true.
func (p *Tab) Await(what, function string, args ...any) {
	p.T.Helper()
	for deadline := time.Now().Add(harness.HangLimit); !Evaluate[bool](p, function, args...); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.T.Fatalf("%v for %s. The page reads:\n%.4000s", harness.ErrHung, what, Evaluate[string](p, `() => document.body.innerText`))
		}
	}
}

// AwaitText waits until a visible element's text matches a regular expression from end to end.
func (p *Tab) AwaitText(selector, pattern string) {
	p.T.Helper()
	p.Await(fmt.Sprintf("%q in %s", pattern, selector), `(selector, pattern) => [...document.querySelectorAll(selector)].some(
		e => e.checkVisibility() && new RegExp("^(" + pattern + ")$", "s").test(e.textContent))`, selector, pattern)
}

// Texts returns the text of each element that the selector matches.
func (p *Tab) Texts(selector string) []string {
	p.T.Helper()
	return Evaluate[[]string](p, `selector => [...document.querySelectorAll(selector)].map(e => e.textContent)`, selector)
}

// Step waits for the one box whose name has the given part, and returns a selector for it.
func (p *Tab) Step(part string) string {
	p.T.Helper()
	const find = `part => [...document.querySelectorAll(".step")].filter(e => e.querySelector(".name").textContent.includes(part))`
	p.Await("one step named "+part, `part => (`+find+`)(part).length === 1`, part)
	return fmt.Sprintf(`.step[data-step="%s"]`, Evaluate[string](p, `part => (`+find+`)(part)[0].dataset.step`, part))
}

// RequireNone runs a JavaScript function that returns a list of faults.
func (p *Tab) RequireNone(function string, args ...any) {
	p.T.Helper()
	if faults := Evaluate[[]string](p, function, args...); len(faults) > 0 {
		p.T.Errorf("%d faults, among them:\n%s", len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}
