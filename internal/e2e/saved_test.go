//go:build long

package e2e

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"ocx/internal/client"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

func inUTF16(text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		saved = binary.LittleEndian.AppendUint16(saved, unit)
	}
	return string(saved)
}

// TestFilesAsPeopleSaveThem gives each kind of file in each form, and wants the clean file's result or the cause.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const notUTF8 = "UTF-8"
	const noPage = "UTF-16" // Fossil takes no page that holds a NUL.
	swap := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	forms := []struct {
		name  string
		save  func(string) string
		cause string
	}{
		{"clean", swap(), ""},
		{"a mark and CRLF", func(s string) string { return "\ufeff" + swap("\n", "\r\n")(s) }, ""},
		{"blank lines and spaces", func(s string) string { return "\n\n" + swap("\n", " \t\n\n")(s) }, ""},
		{"no last newline", strings.TrimSpace, ""},
		{"UTF-16", func(s string) string { return inUTF16("\ufeff" + s) }, notUTF8},
		{"UTF-16 with no mark", inUTF16, notUTF8},
		{"Latin-1", swap("é", "\xe9"), notUTF8},
		{"a last comma", swap("\n}", ",\n}"), "line "},
		{"curly quotes", swap(`{`+"\n"+`"`, "{\n“"), "line "},
		{"a comment", swap("\n}", "\n// mine\n}"), "line "},
		{"a key twice", swap("\n}", `,"x":1,"x":2`+"\n}"), "twice"},
	}

	p := ocxtest.Up(t)
	said := func(args ...string) string { out, _ := p.Text(args...); return out }
	page := func(name, text string) {
		p.Push(p.Admin, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: p.Admin, Page: name, Text: text})
	}
	p.AddUser("josé", "o2r")
	user, err := client.ReadCredentials(p.Home + "/josé.json")
	ocxtest.Must(t, err)
	tree := fossiltest.Checkout(t, p.Repo)

	for _, kind := range []struct {
		name, clean, want string
		except            string // the start of the names of forms that do not apply
		read              func(saved string) string
	}{
		{"a pattern", "# Mine\n\n```json\n{\n" + `"sandbox": {}, "process": {"command": ["echo", "café"], "keep": {"stdout_when": "always"}}` + "\n}\n```\n", "café", "",
			func(s string) string { return said("create", "x", "--pattern", p.Write("p.md", s), "--wait") }},
		{"a card", "```\n{\n" + `"find": {"tickets": {}}, "say_none": "No café."` + "\n}\n```\n", "No café.", noPage,
			func(s string) string { page("card/mine", s); return said("card", "project", "mine") }},
		{"a bot's page", "{\n" + `"version": 1, "sponsor": "admin", "harness": "pi", "approval": "ask", "paused": true, "charter": "A café."` + "\n}\n", "A café.", noPage,
			func(s string) string { page("bot/cook", s); return said("--json", "roster", "cook") }},
		{"ocx-tests.json", "{\n" + `"tests": [{"name": "café", "command": ["true"]}]` + "\n}\n", "café", "",
			func(s string) string {
				tree.Write("ocx-tests.json", s)
				cmd := p.Command("test")
				cmd.Dir = tree.Path
				out, _ := cmd.CombinedOutput() // What it says tells how it went.
				return string(out)
			}},
		{"settings", "{\n" + `"slots": 2, "slurm": {"options": ["café"]}` + "\n}\n", `not "café"`, "", // It is read, and then refused for what it says.
			func(s string) string {
				p.Write("other/settings/node.json", s)
				return said("daemon", "--root", "other", "--credentials", p.Credentials)
			}},
		{"credentials", "{\n" + `"server": "` + p.URL + `", "login": "josé", "password": "` + user.Password + `"` + "\n}\n", `"josé"`, "a key twice",
			func(s string) string { return said("--json", "status", "--credentials", p.Write("c.json", s)) }},
		{"a secret", "clé-0123456789\n", "the same key", "",
			func(s string) string {
				if a := p.TryWith(s, "secret", "key"); !a.OK {
					return a.Stopped + a.Fix
				}
				return p.Output(p.Send(p.Shell(`[ "$KEY" = "$(echo clé-01234)56789" ] && echo the same key`, "process.env.KEY=$$secret:key$$")))
			}},
	} {
		for i, form := range forms {
			saved, want := form.save(kind.clean), form.cause
			if want == "" {
				want = kind.want
			}
			if i > 0 && saved == kind.clean || kind.except != "" && strings.HasPrefix(form.name, kind.except) {
				continue
			}
			if got := kind.read(saved); !strings.Contains(got, want) {
				t.Errorf("%s, %s: want %q in: %.400s", kind.name, form.name, want, got)
			}
		}
	}
}
