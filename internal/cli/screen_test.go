package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/tool"
)

func render(t *testing.T, page *tool.Page) string {
	t.Helper()
	var b strings.Builder
	if err := newScreen(&b).show(page); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestLayout(t *testing.T) {
	page := new(tool.Page)
	page.Heading("Run")
	page.Field("Node", "één")
	page.Field("Objective", "two\r\nlines\n")
	page.Heading("Posts")
	page.Table([]string{"From", "Says", "Mark"}, [][]string{{"zoë", "a\nb", ""}, {"somebody"}})
	page.Text("out\r\n\tput\n")
	page.Next("ocx status", "see it")
	page.Next("ocx stop a", "")
	const want = `Run
Node       één
Objective  two
           lines

Posts
From      Says  Mark
zoë       a\nb
somebody
out
	put

  ocx status  # see it
  ocx stop a
`
	if diff := cmp.Diff(want, render(t, page)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	const text, shown = "\x1b[2J\a\r\x7f\u009b\x9b\u202e\u2066 é", `\x1b[2J\a\r\x7f\u009b\x9b\u202e\u2066 é`
	page := new(tool.Page)
	page.Line("%s", text)
	page.Text(text)
	page.Link(text)
	page.Field(text, text)
	page.Table([]string{text}, [][]string{{text}})
	page.Next(text, text)
	if got := render(t, page); strings.Count(got, shown) != 9 {
		t.Errorf("got %q", got)
	}
}
