//go:build browser

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"ocx/internal/ocxtest"
)

// A browser is one tab of a real Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts Chromium. A script that throws, or breaks the page's security policy, fails the test,
// unless the browser's message holds one of the expected texts.
func newBrowser(t *testing.T, expected ...string) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	ocxtest.Must(t, err)
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path)}
	for _, flag := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync", "hide-scrollbars"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))

	listening, stop := context.WithCancel(ctx)
	messages, done := chromedp.Console(listening), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil || slices.ContainsFunc(expected, func(text string) bool { return strings.Contains(m.Text, text) }) {
				continue
			}
			if m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy") {
				t.Errorf("in the browser: %s", m.Text)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-done })
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ocxtest.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) open(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// until waits for an expression to hold, across navigations too.
func (b browser) until(expression string) {
	b.t.Helper()
	ocxtest.WaitFor(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+expression+`)`))
		return err == nil && holds
	})
}

// sees waits until an element shows a text.
func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q)`, selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) write(selector, keys string) {
	b.t.Helper()
	b.click(selector)
	b.do(chromedp.KeyEvent(keys))
}

// faintText lists the text whose contrast with what lies under it is below WCAG's 4.5.
const faintText = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const light = (colours) => {
		for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	return [...document.querySelectorAll(".ocx *, .site *")].filter(e => {
		if (!e.checkVisibility() || ![...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim())) return false;
		const under = [];
		for (let at = e; at; at = at.parentElement) under.unshift(getComputedStyle(at).backgroundColor);
		const ratio = light(["white", ...under]) / light([getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio) < 4.5;
	}).map(e => e.outerHTML.slice(0, 80));
})()`

// inspect looks at a page on a phone and on a desk, in light and in dark. It must fit the width and be
// legible. If OCX_TEST_SCREENSHOTS names a folder, it saves a picture of each there.
func (b browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			label := fmt.Sprintf("%s-%d-%s", name, width, scheme)
			b.do(chromedp.EmulateViewport(width, 800))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			ocxtest.Must(b.t, err)
			if wide, err := chromedp.Run(b.ctx, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`)); err != nil || wide > width {
				b.t.Errorf("%s is %d pixels wide: %v", label, wide, err)
			}
			if faint, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](faintText)); err != nil || len(faint) > 0 {
				b.t.Errorf("%s has faint text: %q %v", label, faint, err)
			}
			if folder := os.Getenv("OCX_TEST_SCREENSHOTS"); folder != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				ocxtest.Must(b.t, err)
				ocxtest.Must(b.t, os.WriteFile(filepath.Join(folder, label+".png"), picture, 0o644))
			}
		}
	}
}
