//go:build browser

package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestABrowserSendsWatchesAndAnswers(t *testing.T) {
	p := ocxtest.Up(t)
	b := newBrowser(t)
	b.open(p.SignIn)
	b.sees("#first", "Send your first run")
	b.inspect("empty")

	// The script goes on only when it reads the word, so its first line can have come only as live output.
	b.click(".tabs .btn")
	b.write("[name=objective]", `echo "step $((1 + 1))"; until ocx thread $OCX_RUN | grep -q "proc""eed"; do sleep 0.2; done; echo "step $((1 + 2))"`)
	b.click("[name=dry_run]")
	b.sees(".new .notice", "This was a dry run")
	b.inspect("dry-run")
	b.do(chromedp.DoubleClick(chromedp.CSS(".new .primary")))
	b.sees(".ocx-live", "step 2")
	b.inspect("live")
	runs := ocxtest.Call[struct{ Runs []struct{ Run, URL string } }](p, "status", "--all").Runs
	if len(runs) != 1 {
		t.Fatalf("a double click sent %d runs", len(runs))
	}
	run := runs[0].Run

	// News arrives around half-typed words.
	b.write("#reply textarea", "proc")
	b.until(`window.view = document.querySelector(".ocx-live")`)
	p.Do("post", run, "Meanwhile, some news.")
	b.sees("#posts", "Meanwhile, some news.")
	b.do(chromedp.KeyEvent("eed"))
	b.until(`document.activeElement.value == "proceed" && window.view.isConnected`)
	b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)))
	b.sees("#posts .output", "step 3")
	b.sees("#head", "done")

	// A question comes to the open console, and is answered by keyboard.
	b.open(p.URL)
	b.sees("h1", "Nothing waits on you")
	question := p.Do("post", run, "Which way?", "--for", p.Admin, "--options", "Left", "--options", "Right")
	b.sees("#waiting", "Which way?")
	b.until(`document.title.endsWith("Console (1)")`)
	b.do(chromedp.Focus(chromedp.CSS(".choices .primary")), chromedp.KeyEvent(kb.Tab+kb.Enter))
	b.sees("h1", "Nothing waits on you")
	ocxtest.Contains(t, p.Nth(question, protocol.KindDecision, 1).Text, "Right")

	terminal := p.Send(p.Shell(`echo ready; while read -r line; do echo "got $line"; done`, "process.terminal=true"))
	b.open(protocol.RunURL(p.URL, terminal))
	b.sees(".ocx-live", "ready")
	b.write(".ocx-live-screen", "hello"+kb.Enter)
	b.sees(".ocx-live", "got hello")
	b.inspect("terminal")
	b.click("#pause button")
	b.click("#resume button")
	b.sees("#head", "working")
	b.click("#stop button")
	b.sees("#head", "stopped")

	p.Crash()
	b.sees("#ocx-stale", "cannot reach the server")
	p.Start()
	b.until(`document.querySelector("#ocx-stale").hidden`)
}

func TestABrowserPollsAPlainFossil(t *testing.T) {
	p := ocxtest.Up(t)
	p.AddUser("erin", "goi4j")
	b := newBrowser(t)
	b.open(plainFossil(t, p) + protocol.ToolPath + "/console")
	b.write("[name=u]", "erin"+kb.Tab+fossiltest.Password("erin")+kb.Enter)
	b.sees("h1", "Welcome")
	question := p.Do("post", p.Send(p.Shell("true")), "Which way?", "--for", "erin")
	b.write(".own textarea", "Straight on"+kb.Tab+kb.Enter)
	b.sees("h1", "Nothing waits on you")
	ocxtest.Contains(t, p.Nth(question, protocol.KindDecision, 1).Text, "Straight on")
}
